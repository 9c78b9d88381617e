import { CancellationScope, sleep } from "@temporalio/workflow";
import type { Snapshot } from "../machine/format/snapshot.js";
import { plain } from "../present/labels.js";

/** The run's one timer. The snapshot says when it is due, so it needs no care at a rollover. */
export class WakeTimer {
  private armed?: { at: number; scope: CancellationScope };

  constructor(private readonly ring: (at: number) => void) {}

  set(wake: Snapshot["wake"]): void {
    if (wake?.at === this.armed?.at) return;
    this.armed?.scope.cancel();
    this.armed = wake && { at: wake.at, scope: new CancellationScope() };
    const armed = this.armed;
    if (!wake || !armed) return;
    armed.scope
      .run(() => sleep(Math.max(1, wake.at - Date.now()), { summary: plain(wake.why) }))
      .then(
        () => {
          if (this.armed === armed) this.armed = undefined;
          this.ring(Math.max(wake.at, Date.now()));
        },
        // Only a cancel rejects it.
        () => undefined,
      );
  }
}

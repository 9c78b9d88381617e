import { sleep } from "@temporalio/workflow";

/** Temporal terminates a run whose workflow task puts out 4 MB. One more value and a query's answer may follow these. */
const MAX_BYTES = 800_000;
/** Queries wait until a task ends. */
const MAX_DECISIONS = 50;

/** Ends a workflow task that has done enough, with a timer. */
export class TaskBudget {
  private size = 0;
  private decisions = 0;

  /** The loop has had to wait, so a new workflow task has begun. */
  reset(): void {
    this.size = this.decisions = 0;
  }

  add(size: number, decisions = 0): void {
    this.size += size;
    this.decisions += decisions;
  }

  get isSpent(): boolean {
    return this.size > MAX_BYTES || this.decisions >= MAX_DECISIONS;
  }

  async pause(): Promise<void> {
    await sleep(1, { summary: "pause between steps" });
    this.reset();
  }
}

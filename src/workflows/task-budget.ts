import { sleep } from "@temporalio/workflow";

/** Temporal terminates a run whose workflow task puts out 4 MB. This leaves room for one more value, and a query's answer. */
const MAX_BYTES = 800_000;
/** Queries wait until a task ends. */
const MAX_DECISIONS = 50;

/** Limits what one workflow task does. A timer of 1 ms ends the task, and the work goes on in the next. */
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

// A change to what the shell asks of Temporal, without `patched()`: the mistake that stored histories are there to catch.
import { sleep, type WorkflowInterceptors } from "@temporalio/workflow";

export const interceptors = (): WorkflowInterceptors => ({
  outbound: [{ scheduleActivity: (input, next) => sleep(1).then(() => next(input)) }],
});

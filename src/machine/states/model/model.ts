// What a `model` state does. Its visit is passed to each part, which thus serves a side chat too.
import type { ModelDef } from "../../definition/kinds/model.js";
import type { Behaviour } from "../../engine/kinds.js";
import { firstCall } from "../../engine/tool-calls.js";
import type { ModelVisit } from "../../format/snapshot.js";
import { skipIfKnown } from "./corrections.js";
import { closeRound, settleCall } from "./round.js";
import { advanceModel, beginModel } from "./turns.js";

export const model: Behaviour<ModelDef, ModelVisit> = {
  begin: beginModel,
  advance: advanceModel,
  skip: skipIfKnown,
  // The transcript holds what the model has done, so it goes on from there.
  suspend: ({ deadline, callsMade, lastCall, recorded }) => ({ deadline, callsMade, lastCall, recorded }),

  // Gives the open calls their results, one in each move, since all of them may be too much for one decision.
  windDown(draft, state, visit) {
    const open = visit.round && firstCall(visit);
    if (open) settleCall(draft, state, visit, ...open);
    else closeRound(draft, state, visit);
    return open !== undefined;
  },
};

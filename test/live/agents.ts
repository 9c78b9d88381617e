export { refund } from "../../examples/refund/agent.js";
export { trip } from "../../examples/trip/agent.js";

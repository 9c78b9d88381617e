// The same set-up, with handlers that take each item of the outbox at once.
export { models, tools } from "./setup.js";

const take = (): void => {};
export { take as audit, take as deliver, take as notify };

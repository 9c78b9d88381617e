import type { Problem } from "../types/contract.js";

export function error(code: string, message: string, where: Pick<Problem, "state" | "path"> = {}): Problem {
  return { severity: "error", code, message, ...where };
}

export function warning(code: string, message: string, where: Pick<Problem, "state" | "path"> = {}): Problem {
  return { severity: "warning", code, message, ...where };
}

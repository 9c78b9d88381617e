// Arithmetic on a model's text, which must never reach `eval`.
import { ToolError } from "stateline/worker";

const MAX_LENGTH = 1000;

export function calculate(expression: string): number {
  if (expression.length > MAX_LENGTH) throw new ToolError(`An expression has at most ${MAX_LENGTH} characters.`);
  const tokens: string[] = expression.match(/\d*\.?\d+|\S/g) ?? [];
  const take = (token: string): boolean => tokens[0] === token && tokens.shift() !== undefined;

  function sum(): number {
    let value = product();
    for (;;) {
      if (take("+")) value += product();
      else if (take("-")) value -= product();
      else return value;
    }
  }

  function product(): number {
    let value = factor();
    for (;;) {
      if (take("*")) value *= factor();
      else if (take("/")) value /= factor();
      else return value;
    }
  }

  function factor(): number {
    if (take("-")) return -factor();
    if (!take("(")) return Number(tokens.shift());
    const value = sum();
    return take(")") ? value : NaN;
  }

  const value = sum();
  if (tokens.length > 0 || !Number.isFinite(value)) {
    throw new ToolError("That has no value. Use numbers, + - * / and brackets, and do not divide by zero.");
  }
  return Math.round(value * 100) / 100;
}

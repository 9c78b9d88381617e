import { limiter, type Model, type ModelReply, type ModelRequest } from "stateline/worker";
import { afterEach, beforeEach, expect, it, vi } from "vitest";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** A scripted model whose calls last until the test ends them. */
function held() {
  const begun: string[] = [];
  const ends = new Map<string, { resolve(reply: ModelReply): void; reject(error: Error): void }>();
  const model: Model = {
    name: "scripted",
    generate: ({ run }) => (
      begun.push(run.id),
      new Promise((resolve, reject) => ends.set(run.id, { resolve, reject }))
    ),
  };
  const end = (id: string, inputTokens = 0) =>
    ends.get(id)!.resolve({ text: id, usage: { inputTokens, outputTokens: 0 } });
  return { model, begun, ends, end };
}

function ask(model: Model, id: string, { signal = new AbortController().signal, system = "" } = {}) {
  const run = { id, agent: "a", state: "s", data: {} };
  const request: ModelRequest = { system, messages: [], tools: [], toolChoice: "auto", run };
  return model.generate(request, { signal, onText() {} }).catch((error: Error) => error);
}

const pass = (ms = 0) => vi.advanceTimersByTimeAsync(ms);

it("runs no more calls at once than allowed, in order, across the models that it wraps", async () => {
  const { model, begun, ends, end } = held();
  const limit = limiter({ concurrency: 2 });
  const replies = ["a", "b", "c", "d"].map((id) => ask(limit(model), id));
  await pass();
  expect(begun).toEqual(["a", "b"]);
  end("b");
  await pass();
  expect(begun).toEqual(["a", "b", "c"]);
  ends.get("a")!.reject(new Error("down"));
  await pass();
  expect(begun).toEqual(["a", "b", "c", "d"]);
  expect(await Promise.all(replies.slice(0, 2))).toMatchObject([{ message: "down" }, { text: "b" }]);
});

it("begins no more calls in any minute than allowed", async () => {
  const { model, begun } = held();
  const limited = limiter({ requestsPerMinute: 2 })(model);
  void ask(limited, "a");
  await pass(30_000);
  for (const id of ["b", "c", "d"]) void ask(limited, id);
  await pass(29_999);
  expect(begun).toEqual(["a", "b"]);
  await pass(1);
  expect(begun).toEqual(["a", "b", "c"]);
  await pass(30_000);
  expect(begun).toEqual(["a", "b", "c", "d"]);
});

it("counts the tokens that a reply reports in place of its estimate", async () => {
  const { model, begun, end } = held();
  const limited = limiter({ tokensPerMinute: 1000 })(model);
  void ask(limited, "large", { system: "x".repeat(50_000) });
  void ask(limited, "small");
  await pass();
  expect(begun).toEqual(["large"]);
  end("large", 10);
  await pass();
  end("small", 990);
  await pass();
  void ask(limited, "late");
  await pass(59_999);
  expect(begun).toEqual(["large", "small"]);
  await pass(1);
  expect(begun).toContain("late");
});

it("lets a waiting call be aborted, at no cost to the others and with no timer left", async () => {
  const { model, begun } = held();
  const limited = limiter({ requestsPerMinute: 1 })(model);
  const stop = new AbortController();
  void ask(limited, "a");
  const aborted = ask(limited, "b", { signal: stop.signal });
  stop.abort(new Error("cancelled"));
  expect(await aborted).toMatchObject({ message: "cancelled" });
  await pass();
  expect(vi.getTimerCount()).toBe(0);
  void ask(limited, "c");
  await pass(60_000);
  expect(begun).toEqual(["a", "c"]);
});

it("frees the place of an aborted call whose model pays no heed", async () => {
  const { model, begun } = held();
  const limited = limiter({ concurrency: 1 })(model);
  const stop = new AbortController();
  void ask(limited, "a", { signal: stop.signal });
  void ask(limited, "b");
  await pass();
  stop.abort();
  await pass();
  expect(begun).toEqual(["a", "b"]);
});

it("keeps what a model says of itself, also through getters", () => {
  class Priced {
    name = "priced";
    get price() {
      return { input: 1, output: 2 };
    }
    generate = held().model.generate;
  }
  expect(limiter({})(new Priced())).toMatchObject({ name: "priced", price: { input: 1, output: 2 } });
});

it.each([{ concurrency: 0 }, { requestsPerMinute: 1.5 }, { tokensPerMinute: NaN }, { rpm: 5 }])(
  "refuses %o",
  (limits) => {
    expect(() => limiter(limits as {})).toThrow(Object.keys(limits)[0]);
  },
);

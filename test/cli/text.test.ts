import { stripVTControlCharacters } from "node:util";
import { describe, expect, it } from "vitest";
import { Screen } from "../../src/cli/chat/screen.js";
import { table } from "../../src/cli/output.js";
import { block, json, line, shellWord } from "../../src/cli/text.js";

const HOSTILE = "a\x1b[2Jb\x9b1mc\x07\x08\rd\u202ee\u2066f\u2028\x7f";
const PRINTABLE = /^[ -~\n]*$/;

describe("text from outside", () => {
  it("reaches the terminal with no control code or bidi override", () => {
    for (const show of [line, block, json, shellWord]) expect(show(HOSTILE)).toMatch(PRINTABLE);
    expect(table([], [[HOSTILE]])).toMatch(PRINTABLE);
  });

  it("keeps its value as JSON", () => {
    expect(JSON.parse(json({ [HOSTILE]: `${HOSTILE}\n` }, 2))).toEqual({ [HOSTILE]: `${HOSTILE}\n` });
  });

  it("keeps other scripts and emoji", () => {
    expect(line("שלום 日本語 👩‍💻")).toBe("שלום 日本語 👩‍💻");
  });

  it("cannot start a line of its own", () => {
    expect(line("a\nApproval b")).toBe("a Approval b");
    expect(block("a\nApproval b")).toBe("a\n    Approval b");
  });

  it("stays one word in a suggested command", () => {
    expect(shellWord("it's; x")).toBe(`'it'\\''s; x'`);
  });
});

describe("a streamed reply", () => {
  function shown(drafts: string[], reply: string) {
    let output = "";
    const screen = new Screen((text) => (output += text));
    for (const text of drafts) screen.show({ type: "draft", state: "chat", text });
    screen.show({ type: "reply", state: "chat", seq: 1, at: "", text: reply });
    return stripVTControlCharacters(output);
  }

  it("is written once", () => {
    expect(shown(["", "Hel", "Hello wo"], "Hello world")).toBe("agent: Hello world\n");
  });

  it("starts a new line when the model is tried again", () => {
    expect(shown(["Hel", "", "Good"], "Good day")).toBe("agent: Hel\nagent: Good day\n");
  });
});

// The messages that the scripted model understands. With a real model this file is not needed.
import type { FileUIPart } from "ai";
import type { ChatState } from "stateline/http";
import type { claim } from "../agent.js";

export interface Suggestion {
  text: string;
  files?: FileUIPart[];
}

export function suggestionsFor({ state, data }: ChatState<typeof claim.contract>): Suggestion[] {
  if (state === "desk") return [];
  const { orders = [], item, payout } = data;
  const other = orders.find((order) => order.item !== item)?.item;
  const texts = [
    !item && `My ${other} arrived cracked.`,
    item && (payout ? `Actually, by ${payout === "card" ? "voucher" : "card"}.` : "To my card, please."),
    item && payout && other && `Sorry, it was the ${other}.`,
    (state === "declined" || state === "change") && "Go ahead as it is.",
    "How long does a refund take?",
    "I want to talk to a person.",
    "Please withdraw my claim.",
  ];
  return [
    ...(state === "photo" ? [{ text: "Here is a sample photo.", files: [samplePhoto()] }] : []),
    ...texts.flatMap((text) => (text ? { text } : [])),
  ];
}

/** A drawing of a crack. */
function samplePhoto(): FileUIPart {
  const canvas = Object.assign(document.createElement("canvas"), { width: 240, height: 160 });
  const pen = canvas.getContext("2d")!;
  Object.assign(pen, { fillStyle: "#c9d6df", strokeStyle: "#26323a", lineWidth: 3 });
  pen.fillRect(0, 0, 240, 160);
  pen.stroke(new Path2D("M90 0l25 40-20 25 45 35-10 25 30 35M115 40l40 10M140 100l45-12"));
  return { type: "file", mediaType: "image/png", filename: "sample.png", url: canvas.toDataURL() };
}

// What a traveller may call each offer. A choice counts only if their words hold the offer's id or one of these.

const PLACES = ["first", "second", "third", "fourth", "fifth"];

interface Offer {
  id: string;
  leaves: string;
  price: number;
}

/** `offers` are in order of departure. */
export function named(offers: readonly Offer[]): { value: string; names: string[] }[] {
  const lowest = Math.min(...offers.map(({ price }) => price));
  return offers.map(({ id, leaves, price }, index) => ({
    value: id,
    names: [
      ...timesOf(leaves),
      String(price),
      ...PLACES.slice(index, index + 1),
      ...(price === lowest ? ["cheapest", "cheap"] : []),
      ...(index === 0 ? ["earliest", "early"] : []),
      ...(index === offers.length - 1 ? ["latest", "late", "last"] : []),
    ],
  }));
}

/** For 13:45: that, "1:45", "1:45 pm" and "afternoon". */
function timesOf(leaves: string): string[] {
  const [hour, minutes] = [Number(leaves.slice(11, 13)), leaves.slice(14, 16)];
  const short = `${hour % 12 || 12}:${minutes}`;
  const part = hour < 12 ? "morning" : hour < 18 ? "afternoon" : "evening";
  return [leaves.slice(11, 16), short, `${short} ${hour < 12 ? "am" : "pm"}`, part];
}

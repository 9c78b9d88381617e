// What a page has been asked to send, and how far each item has come. It needs no framework and no particular server.

export type Delivery = "sending" | "sent" | "failed";

export interface Outgoing<T> {
  id: string;
  value: T;
  delivery: Delivery;
  /** What `deliver` threw. */
  error?: unknown;
  /** An attempt got no answer, so the server may have the item. A later refusal does not settle that. */
  isInDoubt?: boolean;
}

/**
 * Sends one item at a time, in order. One that fails is sent again only when `retry` asks for it: the user has been told
 * that their "yes" did not go, and may have written "no" since.
 */
export class Outbox<T> {
  /** Replaced at each change. An item stays until it is removed. */
  items: readonly Outgoing<T>[] = [];
  private last = Promise.resolve();

  /** `deliver` may be called several times for an id, so the server must count each id once. */
  constructor(
    private readonly deliver: (value: T, id: string) => Promise<unknown>,
    private readonly leavesDoubt: (error: unknown) => boolean,
    private readonly onChange: () => void,
  ) {}

  /** It takes the place of a failed item of this id, and does nothing if that item has not failed. */
  add(id: string, value: T): void {
    const earlier = this.items.find((it) => it.id === id);
    if (earlier && earlier.delivery !== "failed") return;
    const item: Outgoing<T> = { id, value, delivery: "sending", isInDoubt: earlier?.isInDoubt };
    this.set([...this.items.filter((it) => it.id !== id), item]);
    this.last = this.last.then(() => this.send(item));
  }

  retry(id: string): void {
    const item = this.items.find((it) => it.id === id);
    if (item) this.add(id, item.value);
  }

  remove(isDone: (item: Outgoing<T>) => boolean): void {
    if (this.items.some(isDone)) this.set(this.items.filter((it) => !isDone(it)));
  }

  private async send(item: Outgoing<T>): Promise<void> {
    if (!this.items.includes(item)) return;
    const outcome = await this.deliver(item.value, item.id).then(
      () => ({ delivery: "sent" }) as const,
      (error: unknown) =>
        ({ delivery: "failed", error, isInDoubt: item.isInDoubt || this.leavesDoubt(error) }) as const,
    );
    this.set(this.items.map((it) => (it === item ? { ...item, ...outcome } : it)));
  }

  private set(items: readonly Outgoing<T>[]): void {
    this.items = items;
    this.onChange();
  }
}

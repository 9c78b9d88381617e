import type { Document, ReadPage, ReadRequest } from "./wire.js";

/** Reads one document through the `stateline.read` query. It starts again if the document changes between pages. */
export async function readPages<T>(document: Document, query: (request: ReadRequest) => Promise<ReadPage>): Promise<T> {
  for (;;) {
    const first = await query(document);
    let [page, text] = [first, first.text];
    while (page.next !== undefined && page.revision === first.revision) {
      page = await query({ ...document, offset: page.next, revision: first.revision });
      text += page.text;
    }
    if (page.revision === first.revision) return JSON.parse(text) as T;
  }
}

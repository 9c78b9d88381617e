// What a child's id shows. It imports nothing, so that a page may load it.

/** The parent's id, a slash, the child's name with a number, and a suffix that its siblings share. */
const CHILD_ID = /^(.+)\/([^/]*-\d+)_[0-9a-f]{10}$/s;

/** The id of the run that started this one, as far as the id shows. A long one is shortened, and ends in "…". */
export function parentOf(id: string): string | undefined {
  return CHILD_ID.exec(id)?.[1];
}

/** What tells a child from its siblings. */
export function childNameOf(id: string): string | undefined {
  return CHILD_ID.exec(id)?.[2];
}

// What one view leaves for another, until the page is reloaded.

export const session = {
  /** The latest `{kind, data}` on the first view, which the studies start from. */
  question: null,
  /** The call behind each search that was made here, by the selection's id. */
  searches: new Map(),
};

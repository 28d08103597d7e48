/** Storage throws where the browser forbids it; a choice then lasts as long as the page. */
export function withStorage<T>(access: (storage: Storage) => T): T | undefined {
  try {
    return access(localStorage);
  } catch {
    return undefined;
  }
}

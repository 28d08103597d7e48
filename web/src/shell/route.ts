// The view, as the URL's fragment spells it: #run=NAME&host=A&host=B&page=ops&sort=-self_ps

/** A page's own part of the URL. A key that is absent takes its default. */
export type Fields = Readonly<Record<string, string | undefined>>;

/** What is left out takes its default: the newest run, all its hosts, the overview. */
export interface Route {
  readonly run?: string;
  readonly hosts: readonly string[];
  readonly page?: string;
  readonly fields: Fields;
}

const SHELL_KEYS = ["run", "host", "page"];

export function parseRoute(fragment: string): Route {
  const all = new URLSearchParams(fragment.replace(/^#/, ""));
  return {
    run: all.get("run") ?? undefined,
    hosts: [...new Set(all.getAll("host"))],
    page: all.get("page") ?? undefined,
    fields: Object.fromEntries([...all].filter(([key]) => !SHELL_KEYS.includes(key))),
  };
}

export function formatRoute({ run, hosts, page, fields }: Route): string {
  const all = new URLSearchParams(run === undefined ? {} : { run });
  for (const host of hosts) all.append("host", host);
  for (const [key, value] of Object.entries({ page, ...fields })) if (value !== undefined) all.append(key, value);
  return `#${all}`;
}

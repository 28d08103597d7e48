// One search over several hosts. Matches are ordered by their start on the axis, then by host, then by id.
import type { Direction, Found, Position } from "../api/selection";
import type { Slice } from "./model";

const LAST_ID = 2 ** 40 - 1;

/** On a host that is not searched, it is before all that start at its time. */
export type Cursor = Pick<Slice, "host" | "startPs" | "id">;

export type Ask = (host: string, direction: Direction, from: Position | undefined) => Promise<Found>;

/** The place of `from`, which is on the host numbered `own`, in the order of the host numbered `other`. */
function positionOn(other: number, own: number, from: Cursor, direction: Direction): Position {
  if (other === own) return from;
  const firstAfterPs = from.startPs + (other < own ? 1n : 0n);
  return direction === "next" ? { startPs: firstAfterPs - 1n, id: LAST_ID } : { startPs: firstAfterPs, id: 0 };
}

/** The match after or before `from`. Past the last one comes the first. */
export async function search(hosts: readonly string[], ask: Ask, direction: Direction, from?: Cursor): Promise<Found> {
  const answers = await Promise.all(
    hosts.map((host, index) =>
      ask(host, direction, from && positionOn(index, hosts.indexOf(from.host), from, direction)),
    ),
  );
  const sum = (part: (answer: Found) => number) => answers.reduce((total, answer) => total + part(answer), 0);
  const count = sum((answer) => answer.count);
  const slices = answers.flatMap(({ match }) => match?.slice ?? []).sort((a, b) => Number(a.startPs - b.startPs));
  const slice = slices.at(direction === "next" ? 0 : -1);
  if (!slice) return from && count > 0 ? search(hosts, ask, direction) : { count };
  const index =
    direction === "next"
      ? sum(({ match, count }) => match?.index ?? count)
      : sum(({ match }) => (match ? match.index + 1 : 0)) - 1;
  return { count, match: { slice, index } };
}

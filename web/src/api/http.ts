// Requests, and the checks that replies pass on arrival. Paths are relative, so the pages work under any prefix.

import type { Scope } from "../shell/page";

export type Parameters = Readonly<Record<string, string | number | bigint | undefined>>;

export function apiPath(route: string, { run, hosts }: Scope, parameters: Parameters = {}): string {
  const query = new URLSearchParams(hosts.length > 0 ? { run, hosts: hosts.join(",") } : { run });
  for (const [key, value] of Object.entries(parameters)) if (value !== undefined) query.set(key, String(value));
  return `api/${route}?${query}`;
}

/** A failure is a sentence, which capture_profile wraps in JSON. */
async function reasonOf(response: Response): Promise<string> {
  if (response.headers.get("Content-Type") !== "application/json") return (await response.text()).trim();
  return asString(asObject(await response.json(), "the reply").error, "error");
}

export async function send(path: string, options: RequestInit): Promise<Response> {
  let response: Response;
  try {
    response = await fetch(path, options);
  } catch (cause) {
    throw new Error("The server does not answer. Is contrail serve still running?", { cause });
  }
  if (!response.ok) throw new Error((await reasonOf(response)) || `The server answered ${response.status}.`);
  return response;
}

export async function getJson(path: string, signal: AbortSignal, headers?: HeadersInit): Promise<unknown> {
  const response = await send(path, { signal, headers });
  try {
    return await response.json();
  } catch (cause) {
    throw new Error("The server's answer is incomplete. Its terminal may say why.", { cause });
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export type JsonObject = Readonly<Record<string, unknown>>;

function unexpected(what: string, kind: string): never {
  throw new Error(`The server's answer is not understood: ${what} is not ${kind}.`);
}

export function asObject(value: unknown, what: string): JsonObject {
  return typeof value === "object" && value !== null ? (value as JsonObject) : unexpected(what, "an object");
}

export function asArray(value: unknown, what: string): readonly unknown[] {
  return Array.isArray(value) ? value : unexpected(what, "a list");
}

export function asString(value: unknown, what: string): string {
  return typeof value === "string" ? value : unexpected(what, "text");
}

export function asNumber(value: unknown, what: string): number {
  return typeof value === "number" ? value : unexpected(what, "a number");
}

export function asStrings(value: unknown, what: string): string[] {
  return asArray(value, what).map((item) => asString(item, `an item of ${what}`));
}

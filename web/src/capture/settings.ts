// What the dialog asks for, and remembers from one capture to the next.
import { withStorage } from "../shell/storage";

const STORAGE_KEY = "contrail-capture";

/** Named as the route's parameters, but for `attempts`. */
const DEFAULTS = {
  service_addr: "",
  duration: "2000",
  delay: "0",
  attempts: "3",
  host_tracer_level: "2",
  device_tracer_level: "1",
  python_tracer_level: "0",
};

export type Settings = Readonly<typeof DEFAULTS>;

export function recallSettings(): Settings {
  const saved = new URLSearchParams(withStorage((storage) => storage.getItem(STORAGE_KEY)) ?? "");
  return Object.fromEntries(Object.entries(DEFAULTS).map(([key, value]) => [key, saved.get(key) ?? value])) as Settings;
}

export function rememberSettings(settings: Settings): void {
  withStorage((storage) => storage.setItem(STORAGE_KEY, String(new URLSearchParams(settings))));
}

/** A number field also takes 1e3, which the route does not. */
export function parametersOf({ attempts, duration, delay, ...rest }: Settings): Record<string, string> {
  return { ...rest, duration: String(+duration), delay: String(+delay), num_retry: String(+attempts - 1) };
}

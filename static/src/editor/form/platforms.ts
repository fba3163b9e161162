/** A crowd task's form holds the settings of the chosen platform, and of no other. */
import { useMemo } from "react";
import { page } from "../page";
import { useLoaded } from "../panels/useLoaded";
import { blank, type Mapping, type Schema } from "./schema";

type Platform = { name: string; title: string; description: string; schema: Schema };

export function usePlatforms(schema: Schema, params: Mapping, isCrowdTask: boolean) {
  const field = isCrowdTask ? schema.properties?.platform : undefined;
  const platforms = useLoaded<Platform[]>(field ? `/api/projects/${page.project}/platforms/` : null).data;
  const chosenIn = (value: Mapping) => platforms?.find(({ name }) => name === (value.platform ?? field?.default));
  const chosen = chosenIn(params);

  const merged = useMemo(() => {
    if (!field || !platforms) return schema;
    const choice = { ...field, enum: platforms.map(({ name }) => name), titles: Object.fromEntries(platforms.map(({ name, title }) => [name, title])), description: chosen?.description };
    const properties = Object.entries(schema.properties!).flatMap((entry) => (entry[0] === "platform" ? [["platform", choice], ...Object.entries(chosen?.schema.properties ?? {})] : [entry]));
    return { ...schema, properties: Object.fromEntries(properties), required: [...(schema.required ?? []), ...(chosen?.schema.required ?? [])], $defs: { ...schema.$defs, ...chosen?.schema.$defs } };
  }, [schema, field, platforms, chosen]);

  /** Another platform would refuse the last one's settings, or misread them, as with `connection`. */
  function settle(changed: Mapping): Mapping {
    const next = chosenIn(changed);
    if (!next || next === chosen) return changed;
    const kept = Object.entries(changed).filter(([name]) => !Object.hasOwn(chosen?.schema.properties ?? {}, name));
    return { ...(blank(next.schema, next.schema) as Mapping), ...Object.fromEntries(kept) };
  }

  return { schema: merged as Schema, settle };
}

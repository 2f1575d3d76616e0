type Action = (...args: never[]) => Promise<void>;

/**
 * An action whose module is loaded when it runs. This folder declares the commands and imports none of their code, so
 * help and usage errors come at once.
 */
export function onDemand<Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, Action>>,
  name: Name,
): (...args: unknown[]) => Promise<void> {
  return async (...args) => (await load())[name](...(args as never[]));
}

/** The variables of IAM's ARN formats whose values may hold a slash. No value holds a colon. */
const WITH_SLASHES = /WithPath|ParameterName|LogGroupName|LogStreamName|SecretId|ObjectName/;

/** Whether a policy's pattern, with `*` and `?`, matches some ARN of a format such as `...:cluster/${ClusterName}`. */
export function fitsFormat(pattern: string, format: string): boolean {
  const parts = format.match(/\$\{.+?\}|./g) ?? [];
  const tried = new Set<string>();
  const fits = (at: number, index: number): boolean => {
    const [character, part] = [pattern[at], parts[index]];
    if (part === undefined) return /^\**$/.test(pattern.slice(at));
    if (character === undefined || tried.has(`${at} ${index}`)) return false;
    tried.add(`${at} ${index}`);
    const isVariable = part.length > 1;
    if (character === '*') return fits(at + 1, index) || fits(at, index + 1);
    if (!isVariable) return (character === part || character === '?') && fits(at + 1, index + 1);
    if (character === ':' || (character === '/' && !WITH_SLASHES.test(part))) return false;
    return fits(at + 1, index) || fits(at + 1, index + 1);
  };
  return fits(0, 0);
}

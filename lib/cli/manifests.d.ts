/** The build bundles a manifest as its text. */
declare module '*.yaml' {
  const text: string;
  export default text;
}

/** The longest time that may be set between two routine looks at a cluster. */
export const MAX_ROUTINE_MINUTES = 60;

/** For estimates of tokens. It is low on purpose: JSON and most scripts take more tokens than English prose does. */
export const BYTES_PER_TOKEN = 3.5;

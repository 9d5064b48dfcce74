/** `crypto.randomUUID` is missing on pages that are served without TLS. */
export const randomKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join("-");

// Type-level lookups.

export type Copy<X> = { [P in keyof X]: X[P] };
export type Get<X, K, Else = never> = K extends keyof X ? X[K] : Else;
export type If<X, K, Then, Else> = [K & keyof X] extends [never] ? Else : Then;
export type Item<L> = L extends readonly (infer I)[] ? I : never;

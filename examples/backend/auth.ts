// The service's own authentication. Replace this file with your sessions or your identity provider.
export interface User {
  id: string;
  /** Staff have roles. */
  roles: string[];
  /** Customers have orders. */
  orders: string[];
}

/** Says whose bearer token this is. */
export type Authenticate = (token: string) => User | undefined;

const SAMPLE_USERS = new Map<string, User>([
  ["sample-customer", { id: "customer-1", roles: [], orders: ["1041", "1042"] }],
  ["sample-other-customer", { id: "customer-2", roles: [], orders: ["1043"] }],
  ["sample-finance", { id: "finance-1", roles: ["finance"], orders: [] }],
]);

/** These tokens are public. They are for a service on loopback only. */
export const sampleTokens: Authenticate = (token) => SAMPLE_USERS.get(token);

# A worker for the project that `stateline init` writes.
# For a project of your own, copy this file and .dockerignore into it, delete the `starter` stage, and take
# `--from=starter` and `/project/` out of the COPY lines.
FROM node:22.22.0-bookworm-slim AS base

FROM base AS starter
WORKDIR /stateline
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && node dist/cli/main.js init /project
WORKDIR /project
RUN npm install --package-lock-only --ignore-scripts

FROM base AS worker
# Temporal's native client reads the system's certificates for TLS, and the slim image has none.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
ENV NODE_ENV=production PATH=/app/node_modules/.bin:$PATH
WORKDIR /app
COPY --from=starter /project/package.json /project/package-lock.json ./
COPY --from=starter /project/vendor vendor
RUN npm ci --omit=dev && npm cache clean --force
COPY --from=starter /project/src src
RUN stateline bundle src/agent.ts --out bundle.js
USER node
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:8080/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
# Neither npm nor a shell stands in between, so SIGTERM reaches the worker.
CMD ["stateline", "worker", "src/agent.ts", "--bundle", "bundle.js", "--health-port", "8080"]

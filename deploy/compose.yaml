# Two replicas on PostgreSQL, behind nginx at http://127.0.0.1:8080.
#
#   export POSTGRES_PASSWORD=$(openssl rand -hex 16)
#   docker compose -f deploy/compose.yaml up --build

name: triwire

services:
  agent:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    deploy:
      replicas: 2
    environment:
      TRIWIRE_STORE: postgres://agent@postgres/agent
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?choose a password for the database}
      TRIWIRE_PUBLIC_URL: http://127.0.0.1:8080
      # nginx does not pass this port on.
      TRIWIRE_METRICS_PORT: "9464"
      TRIWIRE_LOG: info
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # 25 s for runs, and 12 s for what follows them.
    stop_grace_period: 40s
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: agent
      POSTGRES_PASSWORD: *password
    volumes:
      - tasks:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the image sets a new database up with a server that has only a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=agent]
      interval: 2s
      retries: 30
    restart: unless-stopped

  proxy:
    image: nginx:stable-alpine
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
    ulimits:
      nofile: 16384
    restart: unless-stopped
    depends_on: [agent]

volumes:
  tasks:

# In place of install.sh, for a server with Docker: docker compose up --build --detach
# rightreason's tests do not run this file or the Dockerfile.
name: rightreason
services:
  survey:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
{% if address.local %}
    # Caddy listens on loopback only.
    network_mode: host
{% else %}
    ports: ["80:80", "{{ address.port or 443 }}:{{ address.port or 443 }}"]
{% endif %}
    ulimits:
      nofile: 262144
    # `docker compose down --volumes` would delete every answer.
    volumes:
      - study:/srv/rightreason/study
      - state:/srv/rightreason/state
volumes:
  study:
  state:

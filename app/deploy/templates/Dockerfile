FROM python:{{ python }}-slim
COPY --from=caddy:2 /usr/bin/caddy /usr/local/bin/caddy
WORKDIR /srv/rightreason
COPY requirements.txt rightreason-*.whl ./
RUN pip install --no-cache-dir --no-deps -r requirements.txt
COPY Caddyfile study-files.txt ./
COPY study upload
# The study's files go over those in the volume, where the answers stay.
CMD tar --create --directory upload --verbatim-files-from --files-from study-files.txt \
    | tar --extract --directory study \
    && exec python -m rightreason.app.deploy.service study state Caddyfile

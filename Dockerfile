# This image has Python 3.13.
FROM airbyte/python-connector-base:4.1.0

WORKDIR /airbyte/integration_code
COPY pyproject.toml README.md ./
COPY requirements/constraints.txt requirements/
COPY source_google_ads source_google_ads
RUN pip install --no-cache-dir --constraint requirements/constraints.txt .

USER airbyte
ENV AIRBYTE_ENTRYPOINT="source-google-ads"
ENTRYPOINT ["source-google-ads"]

LABEL io.airbyte.name=source-google-ads
LABEL io.airbyte.version=0.4.0

# Build from the project's root: docker build -f deploy/Dockerfile .
FROM python:3.14-slim

COPY requirements.txt /source/
RUN pip install --no-cache-dir --requirement /source/requirements.txt
COPY . /source
RUN pip install --no-cache-dir --no-deps /source && rm -r /source \
    && useradd --create-home planner && install -d -o planner /data

USER planner
WORKDIR /home/planner
ENV PLANNER_HOME=/data PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["planner"]
CMD ["serve", "--host", "0.0.0.0"]

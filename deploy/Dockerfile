FROM python:3.11-slim-bookworm AS wheel
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel /source

# Also the NVIDIA workers': NVIDIA's container toolkit brings the driver. The app reads CUDA with NVIDIA's headers.
FROM python:3.11-slim-bookworm AS app
RUN apt-get update && apt-get install -y --no-install-recommends libseccomp2 && rm -r /var/lib/apt/lists
COPY --from=wheel /wheel /wheel
RUN pip install --no-cache-dir "$(echo /wheel/*.whl)[cuda]" \
    && useradd --uid 10001 --create-home halfweave \
    && install -d -o halfweave -m 700 /data \
    && install -d -m 1777 /tmp/halfweave-locks
USER halfweave
EXPOSE 8470

# Intel's runtime is for x86-64 alone, and PoCL serves the rest.
FROM app AS cpu-worker
USER root
RUN apt-get update && apt-get install -y --no-install-recommends pocl-opencl-icd && rm -r /var/lib/apt/lists \
    && pip install --no-cache-dir "$(echo /wheel/*.whl)[cpu]"
USER halfweave

"""The files that run a project's loop in a container, on Kubernetes or in GitHub Actions."""

# make test-docker [BASE_IMAGE=...]   runs the compose demo on the engine that `docker` talks to

.PHONY: test-docker

test-docker:
	@test/docker/compose.sh

MODULE := github.com/jetjob/jetjob/shared/sdk/go

.PHONY: check program example

check:
	@unformatted=$$(gofmt -l .) && [ -z "$$unformatted" ] || { echo "run gofmt -w on: $$unformatted" >&2; exit 1; }
	go mod tidy -diff
	go vet ./...
	go test -vet=off ./...

program:
	go build -o build/conformance ./conformance

# A Go module is its source. This installs a copy as the README does a clone, with the checksums that are known here.
example:
	@[ -n "$(DIR)" ] || { echo "name a directory: make example DIR=..." >&2; exit 1; }
	rm -rf "$(DIR)/jetjob-go" "$(DIR)/go.mod"
	mkdir -p "$(DIR)/jetjob-go"
	cp -R go.mod go.sum README.md *.go internal jetjobtest "$(DIR)/jetjob-go"
	cp go.sum "$(DIR)"
	awk '/^```go$$/ { inside = 1; next } inside && /^```$$/ { exit } inside' README.md > "$(DIR)/main.go"
	cd "$(DIR)" && go mod init billing && go mod edit -replace $(MODULE)=./jetjob-go && go mod tidy && go build -o billing .
	printf '#!/bin/sh\nexec "$$(dirname "$$0")/billing"\n' > "$(DIR)/run"
	chmod +x "$(DIR)/run"

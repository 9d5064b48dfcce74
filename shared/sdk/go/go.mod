module github.com/jetjob/jetjob/shared/sdk/go

go 1.26.0

require (
	github.com/nats-io/nats.go v1.56.0
	github.com/nats-io/nkeys v0.4.16
	golang.org/x/sync v0.25.0
)

require (
	github.com/klauspost/compress v1.20.0 // indirect
	github.com/nats-io/nuid v1.0.1 // indirect
	golang.org/x/crypto v0.57.0 // indirect
	golang.org/x/sys v0.48.0 // indirect
)

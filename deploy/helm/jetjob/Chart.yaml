apiVersion: v2
name: jetjob
description: A distributed job scheduler on NATS JetStream
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
annotations:
  licenses: Apache-2.0

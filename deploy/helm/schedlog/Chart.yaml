apiVersion: v2
name: schedlog
description: Shrinks a cluster scheduler's log and says what each job is waiting for
version: 0.1.0
appVersion: 0.1.0

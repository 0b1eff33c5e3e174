components:
  schemas:
    Activity:
      additionalProperties: false
      properties:
        behind:
          description: Its driver has yet to act on the latest change to its cluster.
          type: boolean
        progress:
          enum:
            - done
            - working
            - blocked
            - failed
          type: string
        reason:
          type: string
      required:
        - progress
        - reason
      type: object
    Affected:
      additionalProperties: false
      properties:
        daemon:
          type: string
        next:
          description: What to run if the host stays as it is.
          type: string
        service:
          type: string
      required:
        - daemon
        - service
      type: object
    Announced:
      additionalProperties: false
      properties:
        version:
          format: int64
          minimum: 0
          type: integer
      required:
        - version
      type: object
    Announcement:
      additionalProperties: false
      properties:
        address:
          type: string
        instance:
          type: string
        voter:
          type: boolean
      required:
        - instance
        - address
        - voter
      type: object
    Apply:
      additionalProperties: false
      properties:
        files:
          items:
            $ref: "#/components/schemas/SpecFile"
          minItems: 1
          type: array
        max_remove:
          description: Refuse if more daemons than this would go, and do not ask if fewer would.
          format: int64
          minimum: 0
          type: integer
        prune:
          description: Delete the set's services that the files do not have. Their data is kept.
          type: boolean
        set:
          description: The group that the files' services belong to.
          type: string
        skip_unsupported:
          description: Take the rest of files that have types or fields of cephadm's which orchd lacks.
          type: boolean
        trust:
          $ref: "#/components/schemas/Trust"
        variables:
          additionalProperties:
            type: string
          description: The values of ${var.NAME} in the files. Without this field, such text stays as it is.
          type: object
      required:
        - files
      type: object
    Artifact:
      additionalProperties: false
      properties:
        sha256:
          type: string
      required:
        - sha256
      type: object
    AuditEntry:
      additionalProperties: false
      properties:
        action:
          description: The operation's ID.
          type: string
        actor:
          type: string
        changes:
          items:
            type: string
          type: array
        request:
          type: string
        seq:
          format: int64
          minimum: 0
          type: integer
        subject:
          type: string
        time:
          format: date-time
          type: string
        token:
          description: The ID of the caller's token, if it used one.
          type: string
      required:
        - seq
        - time
        - actor
        - token
        - action
        - request
        - subject
        - changes
      type: object
    Backups:
      additionalProperties: false
      properties:
        failure:
          description: Why the last attempt failed.
          type: string
        file:
          description: Its path on the server.
          type: string
        interval_seconds:
          description: 0 if they are off.
          format: int64
          type: integer
        kept:
          format: int64
          type: integer
        newest:
          description: When the newest was made, by the server's clock.
          format: date-time
          type: string
        too_old:
          description: True if none has been made for two intervals.
          type: boolean
      required:
        - interval_seconds
        - kept
        - too_old
      type: object
    Blocker:
      additionalProperties: false
      properties:
        lasting:
          description: No wait would end it, so the operation is refused.
          type: boolean
        reason:
          type: string
        wave:
          description: Counts from 1. It is 0 for what concerns the whole operation.
          format: int64
          type: integer
      required:
        - wave
        - reason
        - lasting
      type: object
    CephEdit:
      additionalProperties: false
      properties:
        clients:
          description: The subnets that may mount the export, or only * for anyone. A new export needs them.
          items:
            type: string
          type: array
        fs:
          description: The file system to export, or empty for none.
          type: string
        namespace:
          type: string
        pool:
          type: string
        port:
          format: int64
          type: integer
        realm:
          type: string
        shared:
          type: boolean
        squash:
          description: root, the default of a new export, or none.
          type: string
        tls_secret:
          type: string
        zone:
          description: For a new service, its ID by default.
          type: string
        zonegroup:
          type: string
      type: object
    Change:
      additionalProperties: false
      properties:
        changed:
          type: boolean
        claims:
          description: What it asks of them. Left out of the answer to a retry.
          items:
            $ref: "#/components/schemas/Claim"
          type: array
        last_event:
          description: Events with a higher seq came after it.
          format: int64
          minimum: 0
          type: integer
        output:
          $ref: "#/components/schemas/Output"
          description: That of a driver's command which runs a program. Left out of the answer to a retry.
        plan:
          $ref: "#/components/schemas/Plan"
          description: For those services; in a dry run, for all. Empty in the answer to a retry.
        rollouts:
          description: Those of them that it gave another revision.
          items:
            type: string
          type: array
        services:
          description: The services to watch for the outcome.
          items:
            type: string
          type: array
        subject:
          description: The host, service or daemon that was written.
          type: string
      required:
        - changed
        - subject
        - services
        - rollouts
        - plan
      type: object
    CheckLine:
      additionalProperties: false
      properties:
        checked:
          $ref: "#/components/schemas/HostCheck"
        done:
          $ref: "#/components/schemas/HostsReport"
        refused:
          $ref: "#/components/schemas/Refusal"
      type: object
    Claim:
      additionalProperties: false
      properties:
        daemon:
          description: Any placement will do that keeps this daemon.
          type: string
        deleted:
          description: The service is to be gone. Otherwise it is to exist.
          type: boolean
        placement:
          description: As the service shows it. Left out if any will do.
          type: string
        revision:
          description: Left out if any will do.
          format: int64
          type: integer
        service:
          type: string
        whole_spec:
          description: Any later SpecChanged event of the service supersedes the write.
          type: boolean
      required:
        - service
      type: object
    Cluster:
      additionalProperties: false
      properties:
        format:
          description: The format in which the state is written.
          format: int64
          type: integer
        leader:
          description: Empty while there is none.
          type: string
        servers:
          items:
            $ref: "#/components/schemas/Server"
          type: array
      required:
        - leader
        - format
        - servers
      type: object
    CommandOutput:
      additionalProperties: false
      properties:
        host:
          type: string
        lines:
          items:
            type: string
          type: array
        warning:
          description: Why the host could not be asked. The lines are then the last few, which the servers keep.
          type: string
      required:
        - host
        - lines
      type: object
    Daemon:
      additionalProperties: false
      properties:
        cpu:
          description: The CPUs that it and its children have used over the last few seconds.
          format: double
          type: number
        foreign:
          description: Ceph lists it, and orchd did not start it. Only a list by type has these.
          type: boolean
        hook_error:
          description: Why before_remove last kept it from leaving.
          type: string
        host:
          type: string
        job:
          description: It has a process only during a run.
          type: boolean
        log:
          description: The end of a failed daemon's log.
          items:
            type: string
          type: array
        memory:
          description: Their resident memory, in bytes.
          format: int64
          type: integer
        misplaced:
          description: Why it may not stay there, and yet does.
          type: string
        name:
          type: string
        ordinal:
          format: int64
          type: integer
        pid:
          format: int64
          type: integer
        ports:
          additionalProperties:
            format: int64
            type: integer
          type: object
        progress:
          enum:
            - done
            - working
            - blocked
            - failed
          type: string
        rack:
          type: string
        reason:
          type: string
        restarts:
          description: How often it has been started again after a death, since orchd last stopped it.
          format: int64
          type: integer
        revision:
          format: int64
          type: integer
        role:
          description: "For an MDS: active, standby or standby-replay."
          type: string
        service:
          type: string
        stale:
          description: Whether it runs with inputs that have changed since it started.
          type: boolean
        started:
          description: When its process started, by its host's clock. Null unless it runs.
          format: date-time
          type:
            - string
            - "null"
        state:
          enum:
            - Creating
            - Running
            - Failed
            - Stopped
            - Unknown
            - Removing
            - Completed
          type: string
        stopped:
          description: An operator has stopped it, so it stays down until one starts it.
          type: boolean
        why:
          description: Why it was put on its host.
          type: string
      required:
        - state
        - reason
        - progress
        - role
        - pid
        - started
        - restarts
        - cpu
        - memory
        - revision
        - stale
        - ports
        - why
        - hook_error
        - misplaced
        - log
        - name
        - service
        - ordinal
        - host
        - rack
      type: object
    Data:
      additionalProperties: false
      properties:
        daemon:
          type: string
        fate:
          enum:
            - retire
            - set-aside
            - leave
            - purge
            - fenced
            - released
          type: string
        host:
          type: string
        ordinal:
          format: int64
          type: integer
        path:
          type: string
      required:
        - daemon
        - ordinal
        - host
        - path
        - fate
      type: object
    Disk:
      additionalProperties: false
      properties:
        model:
          type: string
        path:
          type: string
        rotational:
          type: boolean
        size:
          description: In bytes.
          format: int64
          minimum: 0
          type: integer
      required:
        - path
        - model
        - size
        - rotational
      type: object
    Enrolment:
      additionalProperties: false
      properties:
        hosts:
          items:
            $ref: "#/components/schemas/NamedHost"
          maxItems: 20000
          minItems: 1
          type: array
        recheck:
          description: Also log in to those that are enrolled and reached as before.
          type: boolean
        trust:
          $ref: "#/components/schemas/Trust"
      required:
        - hosts
      type: object
    ErrorDetail:
      additionalProperties: false
      properties:
        location:
          description: Where the error occurred, e.g. 'body.items[3].tags' or 'path.thing-id'
          type: string
        message:
          description: Error message text
          type: string
        value:
          description: The value at the given location
      type: object
    ErrorModel:
      additionalProperties: false
      properties:
        detail:
          description: A human-readable explanation specific to this occurrence of the problem.
          examples:
            - Property foo is required but is missing.
          type: string
        errors:
          description: Optional list of individual error details
          items:
            $ref: "#/components/schemas/ErrorDetail"
          type: array
        instance:
          description: A URI reference that identifies the specific occurrence of the problem.
          examples:
            - https://example.com/error-log/abc123
          format: uri
          type: string
        status:
          description: HTTP status code
          examples:
            - 400
          format: int64
          type: integer
        title:
          description: A short, human-readable summary of the problem type. This value should not change between occurrences of the error.
          examples:
            - Bad Request
          type: string
        type:
          default: about:blank
          description: A URI reference to human-readable documentation for the error.
          examples:
            - https://example.com/errors/example
          format: uri
          type: string
      type: object
    Event:
      additionalProperties: false
      properties:
        daemon:
          type: string
        host:
          type: string
        message:
          type: string
        repeats:
          description: How many earlier events like it this one stands for.
          format: int64
          type: integer
        seq:
          format: int64
          minimum: 0
          type: integer
        service:
          type: string
        time:
          format: date-time
          type: string
        type:
          type: string
      required:
        - seq
        - time
        - type
        - service
        - daemon
        - host
        - message
        - repeats
      type: object
    Exec:
      additionalProperties: false
      properties:
        command:
          description: A program and its arguments. No shell reads them.
          items:
            type: string
          type: array
        timeout:
          description: When it is ended, on each host. By default, 5m.
          type: string
      required:
        - command
      type: object
    ExecLine:
      additionalProperties: false
      properties:
        hosts:
          items:
            type: string
          type: array
        result:
          $ref: "#/components/schemas/ExecResult"
      type: object
    ExecResult:
      additionalProperties: false
      properties:
        cut:
          description: It has printed more than 1 MiB to a stream, and the rest is left out.
          type: boolean
        error:
          description: Why it has no exit status.
          type: string
        exit:
          description: Null if there is an error.
          format: int64
          type:
            - integer
            - "null"
        host:
          type: string
        stderr:
          type: string
        stdout:
          type: string
      required:
        - host
        - exit
        - stdout
        - stderr
      type: object
    Export:
      additionalProperties: false
      properties:
        yaml:
          type: string
      required:
        - yaml
      type: object
    Facts:
      additionalProperties: false
      properties:
        arch:
          examples:
            - amd64
          type: string
        cpus:
          format: int64
          type: integer
        disks:
          items:
            $ref: "#/components/schemas/Disk"
          type: array
        kernel:
          type: string
        memory:
          description: In bytes.
          format: int64
          minimum: 0
          type: integer
        os:
          examples:
            - Debian GNU/Linux 12 (bookworm)
          type: string
        os_id:
          examples:
            - debian
          type: string
        os_version:
          examples:
            - "12"
          type: string
      required:
        - os
        - os_id
        - os_version
        - kernel
        - arch
        - cpus
        - memory
        - disks
      type: object
    Health:
      additionalProperties: false
      properties:
        healthy:
          description: Whether it knows a leader.
          type: boolean
      required:
        - healthy
      type: object
    Host:
      additionalProperties: false
      properties:
        addr:
          type: string
        capacity:
          $ref: "#/components/schemas/Resources"
          description: From its spec, or else from its facts.
        daemons:
          items:
            type: string
          type: array
        datacenter:
          type: string
        dir:
          description: orchd's folder on the host.
          type: string
        facts:
          $ref: "#/components/schemas/Facts"
          description: What it last reported. There are none until it has answered the leader.
        free:
          $ref: "#/components/schemas/Resources"
          description: Its capacity, less what is reserved and the resources of its daemons. It is negative where those have been raised past it.
        labels:
          additionalProperties:
            type: string
          type: object
        name:
          type: string
        rack:
          description: Empty for a host in the default rack.
          type: string
        reach:
          enum:
            - unknown
            - online
            - offline
            - error
          type: string
        reason:
          type: string
        reserved:
          $ref: "#/components/schemas/Resources"
          description: Kept for its system.
        ssh:
          $ref: "#/components/schemas/SSH"
        status:
          description: What an operator has set, or else its reach.
          enum:
            - unknown
            - online
            - offline
            - error
            - cordoned
            - draining
            - maintenance
          type: string
        supervisor:
          enum:
            - systemd
            - process
          type: string
        taints:
          items:
            type: string
          type: array
      required:
        - name
        - addr
        - rack
        - datacenter
        - labels
        - taints
        - ssh
        - status
        - reach
        - supervisor
        - dir
        - reason
        - daemons
        - reserved
      type: object
    HostCheck:
      additionalProperties: false
      properties:
        fingerprint:
          description: Of its pinned key.
          type: string
        name:
          type: string
        ok:
          type: boolean
        problem:
          type: string
        warnings:
          items:
            type: string
          type: array
      required:
        - name
        - ok
        - problem
        - warnings
        - fingerprint
      type: object
    HostChecks:
      additionalProperties: false
      properties:
        hosts:
          description: By default, all.
          items:
            type: string
          type: array
      type: object
    HostEdit:
      additionalProperties: false
      properties:
        addr:
          type: string
        datacenter:
          type: string
        host_key:
          description: "The key to pin: a SHA256: fingerprint or a public key."
          type: string
        jump:
          description: "[USER@]HOST[:PORT], or several with commas; empty for none."
          type: string
        labels:
          description: KEY[=VALUE] sets a label and KEY- removes it.
          items:
            type: string
          type: array
        no_sudo:
          description: Run daemons as the user who logs in.
          type: boolean
        port:
          format: int64
          type: integer
        rack:
          type: string
        supervisor:
          enum:
            - systemd
            - process
          type: string
        taints:
          description: KEY[=VALUE]:EFFECT sets a taint and KEY- removes it.
          items:
            type: string
          type: array
        trust:
          $ref: "#/components/schemas/Trust"
        user:
          type: string
      type: object
    HostExec:
      additionalProperties: false
      properties:
        all:
          type: boolean
        command:
          description: A program and its arguments. No shell reads them.
          items:
            type: string
          type: array
        hosts:
          items:
            type: string
          type: array
        parallel:
          description: The most hosts at once. By default, 10.
          format: int64
          type: integer
        racks:
          items:
            type: string
          type: array
        selector:
          description: As in a placement.
          type: string
        timeout:
          description: When it is ended, on each host. By default, 5m.
          type: string
      required:
        - command
      type: object
    Hosts:
      additionalProperties: false
      properties:
        host_is_fenced:
          description: "For retire: the operator has made sure that nothing runs on them."
          type: boolean
        hosts:
          items:
            type: string
          minItems: 1
          type: array
      required:
        - hosts
      type: object
    HostsReport:
      additionalProperties: false
      properties:
        change:
          $ref: "#/components/schemas/Change"
        hosts:
          items:
            $ref: "#/components/schemas/HostCheck"
          type: array
      required:
        - hosts
      type: object
    Image:
      additionalProperties: false
      properties:
        platforms:
          items:
            $ref: "#/components/schemas/Platform"
          type: array
        ref:
          type: string
      required:
        - platforms
      type: object
    IssuedToken:
      additionalProperties: false
      properties:
        ca:
          type: string
        created:
          format: date-time
          type: string
        expires:
          format: date-time
          type: string
        id:
          type: string
        name:
          type: string
        role:
          enum:
            - viewer
            - operator
            - admin
            - join
            - cluster
          type: string
        servers:
          items:
            type: string
          type: array
        token:
          type: string
      required:
        - token
        - servers
        - ca
        - id
        - name
        - role
        - created
      type: object
    Job:
      additionalProperties: false
      properties:
        failure:
          description: A failure that no later run has made good. On a job for every host, it may be that of an earlier run than the last.
          type: string
        last:
          $ref: "#/components/schemas/Run"
          description: Null if it has not run yet.
        missed:
          $ref: "#/components/schemas/Missed"
          description: The last turn of its schedule that was not run, if no run has begun since.
        name:
          type: string
        next:
          description: When its schedule is due. Null if it has none.
          format: date-time
          type:
            - string
            - "null"
        paused:
          description: The job or the fleet is paused, so turns of its schedule are missed.
          type: boolean
        schedule:
          description: Empty if it runs once for each revision.
          type: string
        time_zone:
          type: string
      required:
        - name
        - schedule
        - time_zone
        - next
        - paused
        - last
      type: object
    JobDetail:
      additionalProperties: false
      properties:
        failure:
          description: A failure that no later run has made good. On a job for every host, it may be that of an earlier run than the last.
          type: string
        last:
          $ref: "#/components/schemas/Run"
          description: Null if it has not run yet.
        missed:
          $ref: "#/components/schemas/Missed"
          description: The last turn of its schedule that was not run, if no run has begun since.
        name:
          type: string
        next:
          description: When its schedule is due. Null if it has none.
          format: date-time
          type:
            - string
            - "null"
        paused:
          description: The job or the fleet is paused, so turns of its schedule are missed.
          type: boolean
        runs:
          description: Oldest first.
          items:
            $ref: "#/components/schemas/RunDetail"
          type: array
        schedule:
          description: Empty if it runs once for each revision.
          type: string
        time_zone:
          type: string
      required:
        - runs
        - name
        - schedule
        - time_zone
        - next
        - paused
        - last
      type: object
    JoinGrant:
      additionalProperties: false
      properties:
        ca:
          $ref: "#/components/schemas/SealedCA"
        cluster_id:
          type: string
        lineage:
          type: string
        sealing_key:
          contentEncoding: base64
          type: string
      required:
        - cluster_id
        - sealing_key
        - ca
      type: object
    JoinRequest:
      additionalProperties: false
      properties:
        instance:
          description: Identifies its data folder.
          maxLength: 64
          minLength: 1
          type: string
        name:
          type: string
      required:
        - name
        - instance
      type: object
    KeyRotation:
      additionalProperties: false
      properties:
        ca_fingerprint:
          maxLength: 64
          minLength: 64
          type: string
      required:
        - ca_fingerprint
      type: object
    Keys:
      additionalProperties: false
      properties:
        ca:
          type: string
        ca_fingerprint:
          description: The SHA-256 of its certificate, in hex.
          type: string
        key_id:
          description: The first 16 hex digits of the SHA-256 of sealing.key.
          type: string
        rotated:
          format: date-time
          type: string
        rotations:
          description: How often they have been replaced.
          format: int64
          type: integer
        servers:
          items:
            $ref: "#/components/schemas/ServerKeys"
          type: array
      required:
        - rotations
        - key_id
        - ca
        - ca_fingerprint
        - servers
      type: object
    KnownHost:
      additionalProperties: false
      properties:
        authorities:
          items:
            type: string
          type: array
        endpoint:
          description: HOST:PORT
          type: string
        keys:
          items:
            type: string
          type: array
        revoked:
          items:
            type: string
          type: array
      required:
        - endpoint
      type: object
    Link:
      additionalProperties: false
      properties:
        expires:
          format: date-time
          type: string
        secret:
          type: string
        server:
          description: The address of the server that made it. Any other takes it too.
          type: string
        session_expires:
          format: date-time
          type: string
      required:
        - secret
        - server
        - expires
        - session_expires
      type: object
    Logs:
      additionalProperties: false
      properties:
        cursor:
          description: Pass it to get the lines after these.
          type: string
        lines:
          items:
            type: string
          type: array
        times:
          description: That of each line, by its host's clock. Null where it is not known.
          items:
            format: date-time
            type:
              - string
              - "null"
          type: array
      required:
        - lines
        - times
        - cursor
      type: object
    Map:
      additionalProperties: false
      properties:
        cluster:
          $ref: "#/components/schemas/Cluster"
        events:
          description: The newest, oldest first.
          items:
            $ref: "#/components/schemas/Event"
          type: array
        operations:
          description: Those that have not ended.
          items:
            $ref: "#/components/schemas/Operation"
          type: array
        problems:
          items:
            $ref: "#/components/schemas/Problem"
          type: array
        racks:
          items:
            $ref: "#/components/schemas/MapRack"
          type: array
        services:
          items:
            $ref: "#/components/schemas/MapService"
          type: array
        storage:
          items:
            $ref: "#/components/schemas/Storage"
          type: array
        warnings:
          items:
            type: string
          type: array
      required:
        - cluster
        - racks
        - services
        - problems
        - warnings
        - events
      type: object
    MapDaemon:
      additionalProperties: false
      properties:
        name:
          type: string
        ordinal:
          format: int64
          type: integer
        reason:
          type: string
        revision:
          format: int64
          type: integer
        role:
          type: string
        service:
          type: string
        state:
          enum:
            - Creating
            - Running
            - Failed
            - Stopped
            - Unknown
            - Removing
          type: string
      required:
        - name
        - service
        - ordinal
        - state
        - revision
      type: object
    MapHost:
      additionalProperties: false
      properties:
        addr:
          type: string
        daemons:
          items:
            $ref: "#/components/schemas/MapDaemon"
          type: array
        name:
          type: string
        reach:
          enum:
            - unknown
            - online
            - offline
            - error
          type: string
        reason:
          type: string
        status:
          description: What an operator has set.
          type: string
      required:
        - name
        - addr
        - reach
        - daemons
      type: object
    MapRack:
      additionalProperties: false
      properties:
        hosts:
          items:
            $ref: "#/components/schemas/MapHost"
          type: array
        name:
          description: RACK, or DATACENTER/RACK.
          type: string
      required:
        - name
        - hosts
      type: object
    MapService:
      additionalProperties: false
      properties:
        canaries:
          description: How many daemons may have its revision until that is promoted. Left out unless it waits for that.
          format: int64
          type: integer
        driver:
          description: generic, or else the type.
          type: string
        job:
          description: Its daemons run to their end. Those that can run count as ready.
          type: boolean
        name:
          type: string
        paused:
          type: boolean
        pending:
          items:
            $ref: "#/components/schemas/Pending"
          type: array
        placed_by:
          description: What gives it daemons. A service that stands for a whole cluster has none.
          enum:
            - scheduler
            - driver
            - nobody
          type: string
        placement:
          type: string
        progress:
          description: Only working changes by itself.
          enum:
            - done
            - working
            - blocked
            - failed
          type: string
        ready:
          format: int64
          type: integer
        reason:
          type: string
        revision:
          format: int64
          type: integer
        rolled_back:
          $ref: "#/components/schemas/Rollback"
        set:
          description: The group of files that it was applied with.
          type: string
        since:
          format: date-time
          type: string
        state:
          enum:
            - New
            - Creating
            - Running
            - Pending
            - Updating
            - Degraded
            - Failed
            - Stopped
            - Deleting
          type: string
        stays_through_drain:
          description: It runs on every host of the fleet, drained ones too.
          type: boolean
        stopped:
          description: An operator has stopped it.
          type: boolean
        wanted:
          format: int64
          type: integer
        warnings:
          items:
            type: string
          type: array
      required:
        - pending
        - warnings
        - name
        - driver
        - state
        - reason
        - since
        - progress
        - wanted
        - ready
        - revision
        - placement
        - placed_by
        - paused
      type: object
    Missed:
      additionalProperties: false
      properties:
        reason:
          type: string
        time:
          format: date-time
          type: string
      required:
        - time
        - reason
      type: object
    NamedHost:
      additionalProperties: false
      properties:
        edit:
          $ref: "#/components/schemas/HostEdit"
        name:
          maxLength: 300
          type: string
      required:
        - name
        - edit
      type: object
    NewDaemon:
      additionalProperties: false
      properties:
        ceph:
          $ref: "#/components/schemas/CephEdit"
          description: Changes the whole service, as in an update.
        host:
          type: string
        name:
          description: Names it SERVICE.NAME.
          type: string
      required:
        - host
      type: object
    NewKeys:
      additionalProperties: false
      properties:
        keep_ssh_key:
          description: Do not replace the cluster's SSH key too.
          type: boolean
        revoke_tokens:
          description: Revoke every token but the caller's.
          type: boolean
      type: object
    NewLink:
      additionalProperties: false
      properties:
        ttl_seconds:
          description: How long the browser stays logged in; 0 is 30 days.
          format: int64
          maximum: 31622400
          minimum: 0
          type: integer
      type: object
    NewSSHKey:
      additionalProperties: false
      properties:
        certificate:
          description: A user certificate for it, or for a key that the cluster has.
          maxLength: 32768
          type: string
        private:
          description: An unencrypted private key file.
          maxLength: 32768
          type: string
      type: object
    NewToken:
      additionalProperties: false
      properties:
        name:
          maxLength: 63
          pattern: ^[A-Za-z0-9_.@-]*$
          patternDescription: letters, digits and _.@-
          type: string
        role:
          description: For an API token; admin by default.
          enum:
            - viewer
            - operator
            - admin
          type: string
        ttl_seconds:
          description: 0 is never for an API token, and an hour for a join token.
          format: int64
          maximum: 3153600000
          minimum: 0
          type: integer
      type: object
    Operation:
      additionalProperties: false
      properties:
        active:
          description: What the tasks that are under way are about.
          items:
            type: string
          type: array
        blocked:
          description: It has waited for two minutes for something that may not come by itself.
          type: boolean
        by:
          type: string
        done:
          description: The tasks that have ended. A reboot has one for each host.
          format: int64
          type: integer
        ended:
          description: Null until it has succeeded or been cancelled.
          format: date-time
          type:
            - string
            - "null"
        id:
          format: int64
          type: integer
        kind:
          description: reboot, or a driver's name and -upgrade.
          type: string
        opens:
          description: When the window opens, while it waits for that.
          format: date-time
          type: string
        reason:
          type: string
        started:
          format: date-time
          type: string
        state:
          enum:
            - Running
            - Paused
            - Failed
            - Cancelling
            - Cancelled
            - Succeeded
          type: string
        total:
          format: int64
          type: integer
      required:
        - id
        - kind
        - state
        - reason
        - done
        - total
        - active
        - blocked
        - by
        - started
        - ended
      type: object
    OperationDetail:
      additionalProperties: false
      properties:
        active:
          description: What the tasks that are under way are about.
          items:
            type: string
          type: array
        blocked:
          description: It has waited for two minutes for something that may not come by itself.
          type: boolean
        by:
          type: string
        command:
          type: string
        done:
          description: The tasks that have ended. A reboot has one for each host.
          format: int64
          type: integer
        ended:
          description: Null until it has succeeded or been cancelled.
          format: date-time
          type:
            - string
            - "null"
        id:
          format: int64
          type: integer
        if_required:
          type: boolean
        kind:
          description: reboot, or a driver's name and -upgrade.
          type: string
        opens:
          description: When the window opens, while it waits for that.
          format: date-time
          type: string
        reason:
          type: string
        started:
          format: date-time
          type: string
        state:
          enum:
            - Running
            - Paused
            - Failed
            - Cancelling
            - Cancelled
            - Succeeded
          type: string
        tasks:
          items:
            $ref: "#/components/schemas/Task"
          type: array
        total:
          format: int64
          type: integer
        ungated:
          description: The services for which downtime has been accepted.
          items:
            type: string
          type: array
        version:
          description: The one that an upgrade leads to, once that is known.
          type: string
        window:
          type: string
      required:
        - command
        - if_required
        - window
        - version
        - ungated
        - tasks
        - id
        - kind
        - state
        - reason
        - done
        - total
        - active
        - blocked
        - by
        - started
        - ended
      type: object
    OperationPlan:
      additionalProperties: false
      properties:
        blockers:
          items:
            $ref: "#/components/schemas/Blocker"
          type: array
        id:
          description: Left out of a dry run.
          format: int64
          type: integer
        warnings:
          items:
            type: string
          type: array
        waves:
          items:
            $ref: "#/components/schemas/Wave"
          type: array
      required:
        - waves
        - blockers
        - warnings
      type: object
    Output:
      additionalProperties: false
      properties:
        status:
          format: int64
          type: integer
        stderr:
          type: string
        stdout:
          type: string
      required:
        - stdout
        - stderr
        - status
      type: object
    Packages:
      additionalProperties: false
      properties:
        apt:
          items:
            type: string
          type: array
        dnf:
          items:
            type: string
          type: array
      required:
        - apt
        - dnf
      type: object
    Pending:
      additionalProperties: false
      properties:
        count:
          format: int64
          type: integer
        fixes:
          description: Any of these could give them one.
          items:
            type: string
          type: array
        reasons:
          description: A summary, then a line for each of the first 50 hosts.
          items:
            type: string
          type: array
        service:
          type: string
      required:
        - service
        - count
        - reasons
        - fixes
      type: object
    Placed:
      additionalProperties: false
      properties:
        host:
          type: string
        name:
          type: string
        ordinal:
          format: int64
          type: integer
        rack:
          type: string
        service:
          type: string
      required:
        - name
        - service
        - ordinal
        - host
        - rack
      type: object
    Plan:
      additionalProperties: false
      properties:
        daemons:
          description: The end state.
          items:
            $ref: "#/components/schemas/Placed"
          type: array
        diff:
          description: In a dry run, the change to the hosts' and services' specs, as a unified diff.
          items:
            type: string
          type: array
        notes:
          description: "In a dry run, what comes before the steps: before_rollout and canaries. Also the questions that the write would ask."
          items:
            type: string
          type: array
        pending:
          items:
            $ref: "#/components/schemas/Pending"
          type: array
        requires:
          description: What is put on the hosts that start a daemon, where they lack it.
          items:
            $ref: "#/components/schemas/Requirement"
          type: array
        steps:
          items:
            $ref: "#/components/schemas/Step"
          type: array
        warnings:
          items:
            type: string
          type: array
      required:
        - steps
        - daemons
        - pending
        - warnings
      type: object
    Platform:
      additionalProperties: false
      properties:
        arch:
          type: string
        cmd:
          items:
            type: string
          type: array
        entrypoint:
          items:
            type: string
          type: array
        env:
          items:
            type: string
          type: array
        layers:
          items:
            type: string
          type: array
        stop_signal:
          type: string
        user:
          type: string
        volumes:
          items:
            type: string
          type: array
        working_dir:
          type: string
      required:
        - arch
        - layers
      type: object
    PreparedKeys:
      additionalProperties: false
      properties:
        absent:
          description: Those that get them when they return.
          items:
            $ref: "#/components/schemas/Server"
          type: array
        ca:
          description: The new CA, which the caller has to trust before it goes on. A dry run has none.
          type: string
        ca_fingerprint:
          type: string
        present:
          description: The servers that get the keys at once.
          items:
            $ref: "#/components/schemas/Server"
          type: array
        revoked:
          items:
            $ref: "#/components/schemas/Token"
          type: array
        rotates_ssh_key:
          type: boolean
        warnings:
          items:
            type: string
          type: array
      required:
        - present
        - absent
        - revoked
        - rotates_ssh_key
        - warnings
      type: object
    Problem:
      additionalProperties: false
      properties:
        affected:
          description: The daemons that the problem of a host or a storage cluster is the cause for. Their services have no problem of their own for that.
          items:
            $ref: "#/components/schemas/Affected"
          type: array
        message:
          type: string
        next:
          description: What to run.
          type: string
        since:
          format: date-time
          type: string
        subject:
          type: string
      required:
        - subject
        - message
        - next
      type: object
    Reboot:
      additionalProperties: false
      properties:
        all:
          type: boolean
        boot_timeout:
          description: How long a host may be away. By default, 15m.
          type: string
        command:
          description: A line of shell, which each host runs as root.
          type: string
        hosts:
          items:
            type: string
          type: array
        if_required:
          type: boolean
        parallel:
          description: The most tasks in a wave. By default, as many of a rack as the gate allows.
          format: int64
          type: integer
        racks:
          items:
            type: string
          type: array
        run_timeout:
          description: By default, 1h.
          type: string
        script:
          description: "Shell, or a program with a #! line. The hosts run this, and command only names it."
          type: string
        selector:
          description: As in a placement.
          type: string
        window:
          description: Such as "Sat 02:00-06:00", in UTC unless a time zone follows.
          type: string
      type: object
    Refusal:
      additionalProperties: false
      properties:
        detail:
          type: string
        status:
          format: int64
          type: integer
      required:
        - status
        - detail
      type: object
    Rekey:
      additionalProperties: false
      properties:
        account:
          type: string
        failure:
          description: Why the last try failed; empty while one is under way.
          type: string
      required:
        - account
        - failure
      type: object
    Requirement:
      additionalProperties: false
      properties:
        hosts:
          items:
            type: string
          type: array
        packages:
          $ref: "#/components/schemas/Packages"
        service:
          type: string
        sysctls:
          additionalProperties:
            type: string
          type: object
        users:
          items:
            type: string
          type: array
      required:
        - service
        - hosts
        - packages
        - users
        - sysctls
      type: object
    Resources:
      additionalProperties: false
      properties:
        cpu:
          description: In CPUs.
          format: double
          type: number
        memory:
          description: In bytes.
          format: int64
          type: integer
      required:
        - cpu
        - memory
      type: object
    Resume:
      additionalProperties: false
      properties:
        run_again:
          description: Start a command once more although it is not known how it has ended.
          type: boolean
        skip:
          description: Hosts of a reboot to leave as they are.
          items:
            type: string
          type: array
      type: object
    Revision:
      additionalProperties: false
      properties:
        by:
          type: string
        created:
          format: date-time
          type: string
        current:
          type: boolean
        daemons:
          description: How many run it.
          format: int64
          type: integer
        diff:
          description: From the kept revision before it.
          items:
            type: string
          type: array
        failure:
          description: Why it failed, and unless it is still current, was rolled back.
          type: string
        good:
          description: Whether a rollout of it has ended with every daemon ready.
          type: boolean
        revision:
          format: int64
          type: integer
      required:
        - revision
        - current
        - daemons
        - created
        - by
        - good
        - failure
        - diff
      type: object
    Rollback:
      additionalProperties: false
      properties:
        cause:
          type: string
        log:
          items:
            type: string
          type: array
        revision:
          format: int64
          type: integer
      required:
        - revision
        - cause
        - log
      type: object
    Rollout:
      additionalProperties: false
      properties:
        ended:
          description: Left out while it is running.
          format: date-time
          type: string
        from:
          description: The revision of the rollout before, and 0 for a deploy.
          format: int64
          type: integer
        kind:
          enum:
            - deploy
            - update
            - restart
          type: string
        number:
          description: Counts the service's rollouts.
          format: int64
          type: integer
        reason:
          description: Why it failed or was rolled back, or what superseded it.
          type: string
        revision:
          description: The one that it brings every daemon to.
          format: int64
          type: integer
        service:
          type: string
        started:
          format: date-time
          type: string
        state:
          enum:
            - Running
            - Succeeded
            - Failed
            - RolledBack
            - Superseded
          type: string
      required:
        - service
        - number
        - kind
        - from
        - revision
        - state
        - reason
        - started
      type: object
    Rotation:
      additionalProperties: false
      properties:
        key:
          $ref: "#/components/schemas/SSHKey"
        pending:
          description: The old key is kept until there are none.
          items:
            $ref: "#/components/schemas/Rekey"
          type: array
      required:
        - key
        - pending
      type: object
    Run:
      additionalProperties: false
      properties:
        cause:
          description: What began it.
          type: string
        ended:
          description: Null while it runs.
          format: date-time
          type:
            - string
            - "null"
        exit:
          description: The exit status, as a shell gives it; of several daemons, that of the first to fail. Null while it runs, and if none is known.
          format: int64
          type:
            - integer
            - "null"
        reason:
          description: Why it failed.
          type: string
        revision:
          format: int64
          type: integer
        run:
          description: Counts the job's runs.
          format: int64
          type: integer
        started:
          format: date-time
          type: string
        state:
          enum:
            - Running
            - Succeeded
            - Failed
          type: string
      required:
        - run
        - state
        - exit
        - started
        - ended
        - revision
        - cause
        - reason
      type: object
    RunDetail:
      additionalProperties: false
      properties:
        cause:
          description: What began it.
          type: string
        daemons:
          items:
            $ref: "#/components/schemas/RunPart"
          type: array
        ended:
          description: Null while it runs.
          format: date-time
          type:
            - string
            - "null"
        exit:
          description: The exit status, as a shell gives it; of several daemons, that of the first to fail. Null while it runs, and if none is known.
          format: int64
          type:
            - integer
            - "null"
        reason:
          description: Why it failed.
          type: string
        revision:
          format: int64
          type: integer
        run:
          description: Counts the job's runs.
          format: int64
          type: integer
        started:
          format: date-time
          type: string
        state:
          enum:
            - Running
            - Succeeded
            - Failed
          type: string
      required:
        - daemons
        - run
        - state
        - exit
        - started
        - ended
        - revision
        - cause
        - reason
      type: object
    RunOutput:
      additionalProperties: false
      properties:
        daemon:
          type: string
        host:
          type: string
        lines:
          items:
            type: string
          type: array
      required:
        - daemon
        - host
        - lines
      type: object
    RunPart:
      additionalProperties: false
      properties:
        attempts:
          format: int64
          type: integer
        daemon:
          type: string
        exit:
          format: int64
          type:
            - integer
            - "null"
        host:
          type: string
        reason:
          description: Why it failed, or why it does not end.
          type: string
        state:
          enum:
            - Running
            - Succeeded
            - Failed
          type: string
        stuck:
          description: It has not ended, and its host does not answer.
          type: boolean
      required:
        - daemon
        - host
        - state
        - attempts
        - exit
        - reason
      type: object
    SSH:
      additionalProperties: false
      properties:
        fingerprint:
          description: Of the pinned host key.
          type: string
        jump:
          type: string
        port:
          format: int64
          type: integer
        sudo:
          type: boolean
        user:
          type: string
      required:
        - user
        - port
        - jump
        - sudo
        - fingerprint
      type: object
    SSHKey:
      additionalProperties: false
      properties:
        certified:
          type: boolean
        expires:
          description: When its certificate does.
          format: date-time
          type: string
        fingerprint:
          type: string
        generated:
          description: True for the cluster's own key.
          type: boolean
        public:
          type: string
        retired:
          description: True for its former key, until every host has the new one.
          type: boolean
      required:
        - public
        - fingerprint
        - generated
      type: object
    SSHPolicy:
      additionalProperties: false
      properties:
        strict:
          description: Trust no host key on first use.
          type: boolean
      required:
        - strict
      type: object
    SealedCA:
      additionalProperties: false
      properties:
        cert:
          type: string
        key:
          contentEncoding: base64
          type: string
      required:
        - cert
        - key
      type: object
    Secret:
      additionalProperties: false
      properties:
        name:
          type: string
        updated:
          format: date-time
          type: string
        used_by:
          items:
            type: string
          type: array
        version:
          format: int64
          type: integer
      required:
        - name
        - version
        - updated
        - used_by
      type: object
    SecretValue:
      additionalProperties: false
      properties:
        value:
          contentEncoding: base64
          type: string
      required:
        - value
      type: object
    Server:
      additionalProperties: false
      properties:
        address:
          type: string
        backups:
          $ref: "#/components/schemas/Backups"
          description: Left out if it does not answer, or runs a release that makes none.
        format:
          description: The newest format of the state that it reads, if it has just said so.
          format: int64
          type: integer
        healthy:
          type: boolean
        name:
          type: string
        voter:
          type: boolean
      required:
        - name
        - address
        - voter
        - healthy
      type: object
    ServerKeys:
      additionalProperties: false
      properties:
        address:
          type: string
        name:
          type: string
        state:
          description: An awaited server has missed a rotation, and gets the keys when it returns.
          enum:
            - current
            - switching
            - awaited
            - unreachable
          type: string
      required:
        - name
        - address
        - state
      type: object
    Service:
      additionalProperties: false
      properties:
        driver:
          description: generic, or else the type.
          type: string
        job:
          description: Its daemons run to their end. Those that can run count as ready.
          type: boolean
        name:
          type: string
        paused:
          type: boolean
        placed_by:
          description: What gives it daemons. A service that stands for a whole cluster has none.
          enum:
            - scheduler
            - driver
            - nobody
          type: string
        placement:
          type: string
        progress:
          description: Only working changes by itself.
          enum:
            - done
            - working
            - blocked
            - failed
          type: string
        ready:
          format: int64
          type: integer
        reason:
          type: string
        revision:
          format: int64
          type: integer
        set:
          description: The group of files that it was applied with.
          type: string
        since:
          format: date-time
          type: string
        state:
          enum:
            - New
            - Creating
            - Running
            - Pending
            - Updating
            - Degraded
            - Failed
            - Stopped
            - Deleting
          type: string
        stays_through_drain:
          description: It runs on every host of the fleet, drained ones too.
          type: boolean
        stopped:
          description: An operator has stopped it.
          type: boolean
        wanted:
          format: int64
          type: integer
      required:
        - name
        - driver
        - state
        - reason
        - since
        - progress
        - wanted
        - ready
        - revision
        - placement
        - placed_by
        - paused
      type: object
    ServiceDetail:
      additionalProperties: false
      properties:
        activity:
          $ref: "#/components/schemas/Activity"
          description: Left out unless its driver has work for it outside its daemons.
        daemons:
          items:
            $ref: "#/components/schemas/Daemon"
          type: array
        data:
          description: What its removed daemons have left.
          items:
            $ref: "#/components/schemas/Data"
          type: array
        driver:
          description: generic, or else the type.
          type: string
        job:
          description: Its daemons run to their end. Those that can run count as ready.
          type: boolean
        name:
          type: string
        paused:
          type: boolean
        pending:
          items:
            $ref: "#/components/schemas/Pending"
          type: array
        placed_by:
          description: What gives it daemons. A service that stands for a whole cluster has none.
          enum:
            - scheduler
            - driver
            - nobody
          type: string
        placement:
          type: string
        progress:
          description: Only working changes by itself.
          enum:
            - done
            - working
            - blocked
            - failed
          type: string
        ready:
          format: int64
          type: integer
        reason:
          type: string
        revision:
          format: int64
          type: integer
        rolled_back:
          $ref: "#/components/schemas/Rollback"
          description: Why the last rollout was taken back, if it was.
        set:
          description: The group of files that it was applied with.
          type: string
        since:
          format: date-time
          type: string
        state:
          enum:
            - New
            - Creating
            - Running
            - Pending
            - Updating
            - Degraded
            - Failed
            - Stopped
            - Deleting
          type: string
        stays_through_drain:
          description: It runs on every host of the fleet, drained ones too.
          type: boolean
        stopped:
          description: An operator has stopped it.
          type: boolean
        view:
          description: Pass it as after to wait for news.
          format: int64
          minimum: 0
          type: integer
        wanted:
          format: int64
          type: integer
        warnings:
          items:
            type: string
          type: array
      required:
        - daemons
        - pending
        - warnings
        - data
        - view
        - name
        - driver
        - state
        - reason
        - since
        - progress
        - wanted
        - ready
        - revision
        - placement
        - placed_by
        - paused
      type: object
    ServiceEdit:
      additionalProperties: false
      properties:
        ceph:
          $ref: "#/components/schemas/CephEdit"
        count:
          format: int64
          type: integer
        label:
          description: Empty to select by no label.
          type: string
        placement:
          description: Replaces the count, count_per_host, label, hosts and host_pattern.
          examples:
            - 3 label:mds
          type: string
      type: object
    Services:
      additionalProperties: false
      properties:
        services:
          items:
            type: string
          maxItems: 10000
          minItems: 1
          type: array
      required:
        - services
      type: object
    Session:
      additionalProperties: false
      properties:
        expires:
          format: date-time
          type: string
        secret:
          type: string
      required:
        - secret
        - expires
      type: object
    SpecFile:
      additionalProperties: false
      properties:
        images:
          additionalProperties:
            $ref: "#/components/schemas/Image"
          description: Each image that the text names, under 'source PATH' or 'ref REF', with ';ARCH' for each architecture that it asks for. Its layers are artifacts.
          type: object
        name:
          description: For error messages.
          type: string
        sources:
          additionalProperties:
            type: string
          description: The SHA-256 of each artifact source that the text names.
          type: object
        text:
          type: string
        texts:
          additionalProperties:
            type: string
          description: The content of each file source that the text names.
          type: object
      required:
        - name
        - text
      type: object
    Status:
      additionalProperties: false
      properties:
        cluster:
          $ref: "#/components/schemas/Cluster"
        hosts:
          format: int64
          type: integer
        hosts_by_status:
          additionalProperties:
            format: int64
            type: integer
          description: How many are cordoned, draining and in maintenance.
          type: object
        hosts_online:
          format: int64
          type: integer
        operations:
          description: Those that have not ended.
          items:
            $ref: "#/components/schemas/Operation"
          type: array
        problems:
          items:
            $ref: "#/components/schemas/Problem"
          type: array
        services:
          items:
            $ref: "#/components/schemas/Service"
          type: array
        storage:
          items:
            $ref: "#/components/schemas/Storage"
          type: array
        warnings:
          items:
            type: string
          type: array
      required:
        - cluster
        - hosts
        - hosts_online
        - hosts_by_status
        - services
        - problems
        - warnings
      type: object
    Step:
      additionalProperties: false
      properties:
        action:
          enum:
            - add
            - remove
            - update
          type: string
        daemon:
          type: string
        host:
          type: string
        reason:
          type: string
        service:
          type: string
      required:
        - action
        - service
        - daemon
        - host
        - reason
      type: object
    Storage:
      additionalProperties: false
      properties:
        disks:
          format: int64
          type: integer
        disks_up:
          format: int64
          type: integer
        grade:
          enum:
            - ok
            - warning
            - error
            - unknown
          type: string
        health:
          description: The cluster's own word for the grade, unless that is unknown.
          type: string
        observed:
          description: When the cluster was asked. The map leaves it out.
          format: date-time
          type: string
        racks:
          description: Those that have disks.
          items:
            $ref: "#/components/schemas/StorageRack"
          type: array
        service:
          description: The service that stands for the cluster.
          type: string
        total_bytes:
          description: Raw. It is 0 while the grade is unknown.
          format: int64
          type: integer
        used_bytes:
          description: Raw, so every copy counts. The map has it rounded.
          format: int64
          type: integer
      required:
        - service
        - grade
        - racks
        - disks
        - disks_up
        - used_bytes
        - total_bytes
      type: object
    StorageRack:
      additionalProperties: false
      properties:
        disks:
          format: int64
          type: integer
        disks_up:
          format: int64
          type: integer
        name:
          description: RACK, or DATACENTER/RACK.
          type: string
        total_bytes:
          description: Raw. It is 0 while the grade is unknown.
          format: int64
          type: integer
        used_bytes:
          description: Raw, so every copy counts. The map has it rounded.
          format: int64
          type: integer
      required:
        - name
        - disks
        - disks_up
        - used_bytes
        - total_bytes
      type: object
    Target:
      additionalProperties: false
      properties:
        labels:
          $ref: "#/components/schemas/TargetLabels"
        targets:
          items:
            type: string
          type: array
      required:
        - targets
        - labels
      type: object
    TargetLabels:
      additionalProperties: false
      properties:
        __meta_orchd_daemon:
          type: string
        __meta_orchd_datacenter:
          type: string
        __meta_orchd_host:
          type: string
        __meta_orchd_host_status:
          type: string
        __meta_orchd_ordinal:
          type: string
        __meta_orchd_port_name:
          type: string
        __meta_orchd_rack:
          type: string
        __meta_orchd_service:
          type: string
      required:
        - __meta_orchd_service
        - __meta_orchd_daemon
        - __meta_orchd_ordinal
        - __meta_orchd_port_name
        - __meta_orchd_host
        - __meta_orchd_host_status
        - __meta_orchd_rack
        - __meta_orchd_datacenter
      type: object
    Task:
      additionalProperties: false
      properties:
        action:
          enum:
            - reboot
            - run
            - restart
            - step
          type: string
        exit:
          description: That of the command. Null unless it has ended.
          format: int64
          type:
            - integer
            - "null"
        group:
          type: string
        host:
          type: string
        reason:
          type: string
        rebooted:
          type: boolean
        state:
          enum:
            - Pending
            - Stopping
            - Running
            - Rebooting
            - Starting
            - Done
            - Skipped
            - Failed
          type: string
        subject:
          type: string
        wave:
          description: 0 until it has begun.
          format: int64
          type: integer
      required:
        - subject
        - action
        - group
        - host
        - wave
        - state
        - reason
        - exit
        - rebooted
      type: object
    Token:
      additionalProperties: false
      properties:
        created:
          format: date-time
          type: string
        expires:
          format: date-time
          type: string
        id:
          type: string
        name:
          type: string
        role:
          enum:
            - viewer
            - operator
            - admin
            - join
            - cluster
          type: string
      required:
        - id
        - name
        - role
        - created
      type: object
    Transfer:
      additionalProperties: false
      properties:
        to:
          description: By default, the first other voter that is healthy.
          maxLength: 300
          type: string
      type: object
    Trust:
      additionalProperties: false
      properties:
        jump_keys:
          description: "Keys to accept from jump hosts, also in place of pinned ones: SHA256: fingerprints or public keys."
          items:
            type: string
          maxItems: 5
          type: array
        known:
          description: What the operator's known_hosts says.
          items:
            $ref: "#/components/schemas/KnownHost"
          type: array
        strict:
          description: Trust no key on first use.
          type: boolean
      type: object
    Upgrade:
      additionalProperties: false
      properties:
        boot_timeout:
          description: How long a host may be away. By default, 15m.
          type: string
        command:
          description: A line of shell, which each host runs as root.
          type: string
        driver:
          maxLength: 32
          type: string
        parallel:
          description: The most tasks in a wave. By default, as many of a rack as the gate allows.
          format: int64
          type: integer
        run_timeout:
          description: By default, 1h.
          type: string
        script:
          description: "Shell, or a program with a #! line. The hosts run this, and command only names it."
          type: string
        version:
          description: The version that the command has to install, or its start. By default, whatever the first host gets.
          maxLength: 32
          type: string
      required:
        - driver
      type: object
    Wave:
      additionalProperties: false
      properties:
        action:
          enum:
            - reboot
            - run
            - restart
            - step
          type: string
        group:
          description: Such as the rack.
          type: string
        server:
          description: The orchd server on one of the hosts.
          type: string
        subjects:
          description: The hosts, the daemons, or the driver's step.
          items:
            type: string
          type: array
      required:
        - group
        - action
        - subjects
      type: object
  securitySchemes:
    token:
      scheme: bearer
      type: http
info:
  title: orchd
  version: "1"
openapi: 3.1.0
paths:
  /v1/apply:
    post:
      description: Needs role operator.
      operationId: apply
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Apply"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Replace the specs of the hosts and services that the files name
  /v1/artifacts/{sha256}:
    get:
      description: Needs role viewer.
      operationId: find-artifact
      parameters:
        - in: path
          name: sha256
          required: true
          schema:
            pattern: ^[0-9a-f]{64}$
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Artifact"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Say whether the servers have an artifact
    put:
      description: Needs role operator.
      operationId: upload-artifact
      parameters:
        - in: path
          name: sha256
          required: true
          schema:
            pattern: ^[0-9a-f]{64}$
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Artifact"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Store the request's body as an artifact
  /v1/audit:
    get:
      description: Needs role viewer.
      operationId: list-audit
      parameters:
        - description: Only entries with a higher seq.
          explode: false
          in: query
          name: after
          schema:
            description: Only entries with a higher seq.
            format: int64
            minimum: 0
            type: integer
        - description: Only this many, the newest; 0 for all.
          explode: false
          in: query
          name: last
          schema:
            description: Only this many, the newest; 0 for all.
            format: int64
            minimum: 0
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/AuditEntry"
                type: array
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List who changed what, oldest first
  /v1/cluster:
    get:
      description: Needs role viewer.
      operationId: get-cluster
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Cluster"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the servers; answers without a leader too
  /v1/cluster/backup:
    get:
      description: Needs role admin.
      operationId: back-up
      responses:
        "200":
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Stream a backup file
  /v1/cluster/join:
    post:
      description: Needs role join.
      operationId: join
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/JoinRequest"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/JoinGrant"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Trade a join token for the cluster's keys; for servers
  /v1/cluster/join-tokens:
    post:
      description: Needs role admin.
      operationId: create-join-token
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewToken"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/IssuedToken"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Make a token for orchd serve --join
  /v1/cluster/keys:
    get:
      description: Needs role admin.
      operationId: get-keys
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Keys"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Name the sealing key and the CA, and say which servers have them
  /v1/cluster/keys/next:
    post:
      description: Needs role admin.
      operationId: prepare-keys
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewKeys"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PreparedKeys"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Plan a rotation and make its keys; nothing uses them yet
  /v1/cluster/keys/rotation:
    post:
      description: Needs role admin.
      operationId: rotate-keys
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/KeyRotation"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Keys"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Switch to the prepared keys; after a 409, prepare others
  /v1/cluster/servers/{name}:
    delete:
      description: Needs role admin.
      operationId: remove-server
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Cluster"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Take a server out of the cluster, unless that would cost the quorum
    put:
      description: Needs role admin.
      operationId: announce
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Announcement"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Announced"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Take a place in Raft; for servers, by mutual TLS
  /v1/cluster/transfer-leader:
    post:
      description: Needs role admin.
      operationId: transfer-leader
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Transfer"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Cluster"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Hand the lead to another server; answers 503, and the retry says who leads
  /v1/daemons:
    get:
      description: Needs role viewer.
      operationId: list-daemons
      parameters:
        - explode: false
          in: query
          name: service
          schema:
            type: string
        - explode: false
          in: query
          name: host
          schema:
            type: string
        - description: Only daemons of this service type, with their roles read afresh.
          explode: false
          in: query
          name: type
          schema:
            description: Only daemons of this service type, with their roles read afresh.
            type: string
        - description: Look at every host first.
          explode: false
          in: query
          name: refresh
          schema:
            description: Look at every host first.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/Daemon"
                type: array
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the daemons
  /v1/daemons/{name}:
    delete:
      description: Needs role operator.
      operationId: remove-daemon
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
        - description: Delete the data too.
          explode: false
          in: query
          name: purge
          schema:
            description: Delete the data too.
            type: boolean
        - description: Do not run before_remove. For a built-in service, leave Ceph as it is.
          explode: false
          in: query
          name: skip_hooks
          schema:
            description: Do not run before_remove. For a built-in service, leave Ceph as it is.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Remove one daemon, and lower the count
    get:
      description: Needs role viewer.
      operationId: get-daemon
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Daemon"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Show one daemon
  /v1/daemons/{name}/adopt:
    post:
      description: Needs role operator.
      operationId: adopt-daemon
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Give a daemon that runs with no assignment one
  /v1/daemons/{name}/exec:
    post:
      description: Needs role operator.
      operationId: exec-as-daemon
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the hosts and run nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the hosts and run nothing.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Exec"
        required: true
      responses:
        "200":
          content:
            application/x-ndjson:
              schema:
                $ref: "#/components/schemas/ExecLine"
          description: One object a line
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Run a command as a daemon, at most once
  /v1/daemons/{name}/logs:
    get:
      description: Needs role viewer.
      operationId: get-logs
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - explode: false
          in: query
          name: last
          schema:
            default: 200
            format: int64
            maximum: 10000
            minimum: 0
            type: integer
        - description: Leave out the lines that are known to be older, by their host's clock.
          explode: false
          in: query
          name: since
          schema:
            description: Leave out the lines that are known to be older, by their host's clock.
            format: date-time
            type: string
        - explode: false
          in: query
          name: cursor
          schema:
            maxLength: 300
            pattern: ^([0-9]+:[0-9]+|s=[a-z0-9=;]+)?$
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Logs"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Read what a daemon has printed
  /v1/daemons/{name}/replace:
    post:
      description: Needs role operator.
      operationId: replace-daemon
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
        - description: The operator has made sure that nothing runs on its host.
          explode: false
          in: query
          name: host_is_fenced
          schema:
            description: The operator has made sure that nothing runs on its host.
            type: boolean
        - description: Do not run before_remove.
          explode: false
          in: query
          name: skip_hooks
          schema:
            description: Do not run before_remove.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Put a new daemon on another host in this one's place
  /v1/daemons/{name}/restart:
    post:
      description: Needs role operator.
      operationId: restart-daemon
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
        - description: If its data is missing, start it on an empty folder.
          explode: false
          in: query
          name: accept_data_loss
          schema:
            description: If its data is missing, start it on an empty folder.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Restart one daemon
  /v1/daemons/{name}/start:
    post:
      description: Needs role operator.
      operationId: start-daemon
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Start it again
  /v1/daemons/{name}/stop:
    post:
      description: Needs role operator.
      operationId: stop-daemon
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Stop one daemon, and keep its place
  /v1/delete:
    post:
      description: Needs role operator.
      operationId: delete
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
        - description: Delete their data too.
          explode: false
          in: query
          name: purge
          schema:
            description: Delete their data too.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Services"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Delete those of the named services that exist
  /v1/diff:
    post:
      description: Needs role viewer.
      operationId: diff
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Apply"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Say what an apply would change, without contacting a host or using a secret
  /v1/drivers/{driver}/{name}:
    get:
      description: Needs role viewer.
      operationId: query-driver
      parameters:
        - in: path
          name: driver
          required: true
          schema:
            maxLength: 32
            type: string
        - in: path
          name: name
          required: true
          schema:
            maxLength: 64
            type: string
        - description: Only about this host.
          explode: false
          in: query
          name: host
          schema:
            description: Only about this host.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema: {}
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Ask a driver one of its own questions
    post:
      description: Needs role operator.
      operationId: command-driver
      parameters:
        - in: path
          name: driver
          required: true
          schema:
            maxLength: 32
            type: string
        - in: path
          name: name
          required: true
          schema:
            maxLength: 64
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      requestBody:
        content:
          application/json:
            schema: {}
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Run one of a driver's own commands
  /v1/events:
    get:
      description: Needs role viewer.
      operationId: list-events
      parameters:
        - explode: false
          in: query
          name: service
          schema:
            type: string
        - explode: false
          in: query
          name: host
          schema:
            type: string
        - explode: false
          in: query
          name: daemon
          schema:
            type: string
        - description: Only this many, the newest; 0 for all.
          explode: false
          in: query
          name: last
          schema:
            description: Only this many, the newest; 0 for all.
            format: int64
            minimum: 0
            type: integer
        - description: Only events with a higher seq.
          explode: false
          in: query
          name: after
          schema:
            description: Only events with a higher seq.
            format: int64
            minimum: 0
            type: integer
        - description: If there are none, wait a while for one.
          explode: false
          in: query
          name: wait
          schema:
            description: If there are none, wait a while for one.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/Event"
                type: array
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the events, oldest first
  /v1/export:
    get:
      description: Needs role viewer.
      operationId: export
      parameters:
        - description: Only this service.
          explode: false
          in: query
          name: service
          schema:
            description: Only this service.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Export"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Write the hosts and services as specs
  /v1/health:
    get:
      operationId: get-health
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Health"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Say whether this server knows a leader; needs no token
  /v1/host-actions/cordon:
    post:
      description: Needs role operator.
      operationId: cordon
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Hosts"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Give hosts no more daemons
  /v1/host-actions/drain:
    post:
      description: Needs role operator.
      operationId: drain
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Hosts"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Move the daemons off hosts
  /v1/host-actions/enter-maintenance:
    post:
      description: Needs role operator.
      operationId: enter-maintenance
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Hosts"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Stop the daemons on hosts, and keep their slots
  /v1/host-actions/exec:
    post:
      description: Needs role operator.
      operationId: exec-on-hosts
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the hosts and run nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the hosts and run nothing.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/HostExec"
        required: true
      responses:
        "200":
          content:
            application/x-ndjson:
              schema:
                $ref: "#/components/schemas/ExecLine"
          description: One object a line
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Run a command on hosts, at most once
  /v1/host-actions/exit-maintenance:
    post:
      description: Needs role operator.
      operationId: exit-maintenance
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Hosts"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Start them again
  /v1/host-actions/release:
    post:
      description: Needs role operator.
      operationId: release
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Hosts"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Forget hosts, and leave their daemons running
  /v1/host-actions/retire:
    post:
      description: Needs role operator.
      operationId: retire
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Hosts"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Give up dead hosts and their daemons
  /v1/host-actions/uncordon:
    post:
      description: Needs role operator.
      operationId: uncordon
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Hosts"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: End a cordon or a drain
  /v1/host-checks:
    post:
      description: Needs role operator.
      operationId: check-hosts
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/HostChecks"
        required: true
      responses:
        "200":
          content:
            application/x-ndjson:
              schema:
                $ref: "#/components/schemas/CheckLine"
          description: One value a line.
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Check enrolled hosts again, and change nothing
  /v1/host-enrolments:
    post:
      description: Needs role operator.
      operationId: enrol-hosts
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Enrolment"
        required: true
      responses:
        "200":
          content:
            application/x-ndjson:
              schema:
                $ref: "#/components/schemas/CheckLine"
          description: One value a line.
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Check many hosts at once, and enrol or change the good ones
  /v1/hosts:
    get:
      description: Needs role viewer.
      operationId: list-hosts
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/Host"
                type: array
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the hosts
  /v1/hosts/{name}:
    delete:
      description: Needs role operator.
      operationId: remove-host
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Forget a host that has no daemons
    get:
      description: Needs role viewer.
      operationId: get-host
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Host"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Show a host
    patch:
      description: Needs role operator.
      operationId: edit-host
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/HostEdit"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Change an enrolled host
    put:
      description: Needs role operator.
      operationId: add-host
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/HostEdit"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Check a host, and enrol or change it
  /v1/jobs:
    get:
      description: Needs role viewer.
      operationId: list-jobs
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/Job"
                type: array
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the jobs
  /v1/jobs/{name}:
    get:
      description: Needs role viewer.
      operationId: get-job
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/JobDetail"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Show a job and its kept runs
  /v1/jobs/{name}/cancel:
    post:
      description: Needs role operator.
      operationId: cancel-job
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
        - description: The operator has made sure that nothing runs on its hosts that do not answer.
          explode: false
          in: query
          name: host_is_fenced
          schema:
            description: The operator has made sure that nothing runs on its hosts that do not answer.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Stop the active run; the subject is NAME/RUN
  /v1/jobs/{name}/logs:
    get:
      description: Needs role viewer.
      operationId: get-job-logs
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: Its number; by default, the newest.
          explode: false
          in: query
          name: run
          schema:
            description: Its number; by default, the newest.
            format: int64
            minimum: 0
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/RunOutput"
                type: array
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Read what the daemons of a run have printed
  /v1/jobs/{name}/run:
    post:
      description: Needs role operator.
      operationId: run-job
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Begin a run; the subject is NAME/RUN
  /v1/map:
    get:
      description: Needs role viewer.
      operationId: get-map
      parameters:
        - description: The ETag of the last answer.
          in: header
          name: If-None-Match
          schema:
            description: The ETag of the last answer.
            type: string
        - in: header
          name: Accept-Encoding
          schema:
            type: string
        - description: If the map still has that ETag, wait a while for it to change.
          explode: false
          in: query
          name: wait
          schema:
            description: If the map still has that ETag, wait a while for it to change.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Map"
          description: OK
          headers:
            Cache-Control:
              schema:
                type: string
            Content-Encoding:
              schema:
                type: string
            Content-Type:
              schema:
                type: string
            ETag:
              schema:
                type: string
        "304":
          description: It has not changed.
      summary: Show racks, hosts, daemons, services and problems, as the web page does
  /v1/operations:
    get:
      description: Needs role viewer.
      operationId: list-operations
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/Operation"
                type: array
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the operations, oldest first
  /v1/operations/reboot:
    post:
      description: Needs role operator.
      operationId: reboot-hosts
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Reboot"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/OperationPlan"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Begin a rolling reboot
  /v1/operations/upgrade:
    post:
      description: Needs role operator.
      operationId: upgrade-cluster
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Upgrade"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/OperationPlan"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Begin the upgrade of a driver's cluster
  /v1/operations/{id}:
    get:
      description: Needs role viewer.
      operationId: get-operation
      parameters:
        - in: path
          name: id
          required: true
          schema:
            format: int64
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/OperationDetail"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Show an operation and its tasks
  /v1/operations/{id}/cancel:
    post:
      description: Needs role operator.
      operationId: cancel-operation
      parameters:
        - in: path
          name: id
          required: true
          schema:
            format: int64
            type: integer
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: End it, and put the hosts that it is at work on back in service
  /v1/operations/{id}/logs:
    get:
      description: Needs role viewer.
      operationId: get-operation-logs
      parameters:
        - in: path
          name: id
          required: true
          schema:
            format: int64
            type: integer
        - description: Ask this host for up to 10,000 lines. Without it, the answer has the last few of each.
          explode: false
          in: query
          name: host
          schema:
            description: Ask this host for up to 10,000 lines. Without it, the answer has the last few of each.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/CommandOutput"
                type: array
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Read what its command has printed; only for operators
  /v1/operations/{id}/pause:
    post:
      description: Needs role operator.
      operationId: pause-operation
      parameters:
        - in: path
          name: id
          required: true
          schema:
            format: int64
            type: integer
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Have it begin no more tasks
  /v1/operations/{id}/resume:
    post:
      description: Needs role operator.
      operationId: resume-operation
      parameters:
        - in: path
          name: id
          required: true
          schema:
            format: int64
            type: integer
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Resume"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Let it go on, and try what has failed again
  /v1/pause:
    post:
      description: Needs role operator.
      operationId: pause
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Have all changes wait, or go on
  /v1/ready:
    get:
      operationId: get-ready
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Health"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Answer 200 if this server can take requests, and 503 if not; needs no token
  /v1/resume:
    post:
      description: Needs role operator.
      operationId: resume
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Have all changes wait, or go on
  /v1/rollouts:
    get:
      description: Needs role viewer.
      operationId: list-rollouts
      parameters:
        - description: Only those of this service.
          explode: false
          in: query
          name: service
          schema:
            description: Only those of this service.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/Rollout"
                type: array
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the kept rollouts, by service and oldest first
  /v1/secrets:
    get:
      description: Needs role viewer.
      operationId: list-secrets
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/Secret"
                type: array
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the secrets, without their values
  /v1/secrets/{name}:
    delete:
      description: Needs role operator.
      operationId: remove-secret
      parameters:
        - in: path
          name: name
          required: true
          schema:
            pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$
            patternDescription: a name of at most 100 letters, digits and _.-
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Delete a secret that nothing uses
    put:
      description: Needs role operator.
      operationId: set-secret
      parameters:
        - in: path
          name: name
          required: true
          schema:
            pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$
            patternDescription: a name of at most 100 letters, digits and _.-
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
        - description: Leave the daemons that need a restart for the value running, as stale.
          explode: false
          in: query
          name: no_restart
          schema:
            description: Leave the daemons that need a restart for the value running, as stale.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/SecretValue"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Store a secret
  /v1/services:
    get:
      description: Needs role viewer.
      operationId: list-services
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/Service"
                type: array
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the services
  /v1/services/{name}:
    delete:
      description: Needs role operator.
      operationId: remove-service
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
        - description: Delete the data too.
          explode: false
          in: query
          name: purge
          schema:
            description: Delete the data too.
            type: boolean
        - description: Do not run before_remove. For a built-in service, leave Ceph as it is.
          explode: false
          in: query
          name: skip_hooks
          schema:
            description: Do not run before_remove. For a built-in service, leave Ceph as it is.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Delete a service and its daemons
    get:
      description: Needs role viewer.
      operationId: get-service
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: Wait for a view other than this one.
          explode: false
          in: query
          name: after
          schema:
            description: Wait for a view other than this one.
            format: int64
            minimum: 0
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ServiceDetail"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Show a service and its daemons
    patch:
      description: Needs role operator.
      operationId: update-service
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ServiceEdit"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Create or change a service; the name mds means that of the only file system
  /v1/services/{name}/daemons:
    post:
      description: Needs role operator.
      operationId: add-daemon
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewDaemon"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Add one daemon on a host, and raise the count
  /v1/services/{name}/pause:
    post:
      description: Needs role operator.
      operationId: pause-service
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Have a service's changes wait, or go on
  /v1/services/{name}/promote:
    post:
      description: Needs role operator.
      operationId: promote
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Let a revision go beyond its canaries
  /v1/services/{name}/rebalance:
    post:
      description: Needs role operator.
      operationId: rebalance
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Make the fewest moves that give the best balance
  /v1/services/{name}/restart:
    post:
      description: Needs role operator.
      operationId: restart-service
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Restart a service's daemons in turn
  /v1/services/{name}/resume:
    post:
      description: Needs role operator.
      operationId: resume-service
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Have a service's changes wait, or go on
  /v1/services/{name}/revisions:
    get:
      description: Needs role viewer.
      operationId: list-revisions
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/Revision"
                type: array
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List a service's kept revisions, oldest first
  /v1/services/{name}/rollback:
    post:
      description: Needs role operator.
      operationId: roll-back
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
        - description: The revision; by default, the last good one before the current.
          explode: false
          in: query
          name: to
          schema:
            description: The revision; by default, the last good one before the current.
            format: int64
            minimum: 0
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Go back to an earlier revision
  /v1/services/{name}/start:
    post:
      description: Needs role operator.
      operationId: start-service
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Start them again
  /v1/services/{name}/stop:
    post:
      description: Needs role operator.
      operationId: stop-service
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: Return the plan and change nothing.
          explode: false
          in: query
          name: dry_run
          schema:
            description: Return the plan and change nothing.
            type: boolean
        - description: Go ahead where the answer would be 428.
          explode: false
          in: query
          name: "yes"
          schema:
            description: Go ahead where the answer would be 428.
            type: boolean
        - description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
          explode: false
          in: query
          name: confirms
          schema:
            description: The SHA-256, in hex, of the detail of the 428 that yes answers. If the questions have changed since, the answer is 428 again.
            maxLength: 64
            type: string
        - description: Stop daemons without asking the gate.
          explode: false
          in: query
          name: accept_downtime
          schema:
            description: Stop daemons without asking the gate.
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Change"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Stop all of a service's daemons, and keep their places
  /v1/ssh/keys:
    delete:
      description: Needs role admin.
      operationId: remove-ssh-key
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - explode: false
          in: query
          name: fingerprint
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/SSHKey"
                type: array
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Forget an imported or retired key
    get:
      description: Needs role viewer.
      operationId: list-ssh-keys
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/SSHKey"
                type: array
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the login keys, the cluster's own first
    post:
      description: Needs role admin.
      operationId: import-ssh-key
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewSSHKey"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/SSHKey"
                type: array
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Also log in with an existing key
  /v1/ssh/policy:
    get:
      description: Needs role viewer.
      operationId: get-ssh-policy
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SSHPolicy"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Show that setting
    put:
      description: Needs role admin.
      operationId: set-ssh-policy
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/SSHPolicy"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SSHPolicy"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Say whether a host key may be trusted on first use
  /v1/ssh/rotation:
    get:
      description: Needs role viewer.
      operationId: get-rotation
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Rotation"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Say which hosts may still trust the old key
    post:
      description: Needs role admin.
      operationId: rotate-ssh-key
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
        - description: That of the new key. By default, that of the old.
          explode: false
          in: query
          name: type
          schema:
            description: That of the new key. By default, that of the old.
            enum:
              - ed25519
              - ecdsa
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Rotation"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Replace the cluster's own key on every host; if that is under way, try again
  /v1/status:
    get:
      description: Needs role viewer.
      operationId: get-status
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Status"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Sum up servers, hosts, services and problems
  /v1/targets:
    get:
      description: Needs role viewer.
      operationId: list-targets
      parameters:
        - description: Only this service's daemons.
          explode: false
          in: query
          name: service
          schema:
            description: Only this service's daemons.
            type: string
        - description: Only ports of this name. A Ceph gateway's is named http or nfs.
          explode: false
          in: query
          name: port
          schema:
            description: Only ports of this name. A Ceph gateway's is named http or nfs.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/Target"
                type: array
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List each port of each daemon, for Prometheus's http_sd
  /v1/tokens:
    get:
      description: Needs role admin.
      operationId: list-tokens
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/Token"
                type: array
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: List the tokens
    post:
      description: Needs role admin.
      operationId: create-token
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewToken"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/IssuedToken"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Make an API token
  /v1/tokens/{name}:
    delete:
      description: Needs role admin.
      operationId: revoke-token
      parameters:
        - in: path
          name: name
          required: true
          schema:
            maxLength: 300
            type: string
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/Token"
                type: array
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Revoke a token by ID or name, and list the rest
  /v1/ui/links:
    post:
      description: Needs role viewer.
      operationId: create-link
      parameters:
        - description: A write that is sent again with the same key is applied once.
          in: header
          name: Idempotency-Key
          schema:
            description: A write that is sent again with the same key is applied once.
            maxLength: 200
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewLink"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Link"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Make a link that logs a browser in; answers without a leader too
  /v1/ui/sessions:
    post:
      description: Needs role viewer.
      operationId: create-session
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Session"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      summary: Trade a link or a token for a read-only session; answers without a leader too
security:
  - token: []

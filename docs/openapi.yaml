components:
  schemas:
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
    Change:
      additionalProperties: false
      properties:
        changed:
          type: boolean
        plan:
          $ref: "#/components/schemas/Plan"
          description: For those services; in a dry run, for all. Empty in the answer to a retry.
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
        - plan
      type: object
    Cluster:
      additionalProperties: false
      properties:
        leader:
          description: Empty while there is none.
          type: string
        servers:
          items:
            $ref: "#/components/schemas/Server"
          type: array
      required:
        - leader
        - servers
      type: object
    Daemon:
      additionalProperties: false
      properties:
        host:
          type: string
        log:
          description: The end of a failed daemon's journal.
          items:
            type: string
          type: array
        name:
          type: string
        ordinal:
          format: int64
          type: integer
        pid:
          format: int64
          type: integer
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
        revision:
          format: int64
          type: integer
        role:
          description: "For an MDS: active, standby or standby-replay."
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
        - state
        - reason
        - progress
        - role
        - pid
        - revision
        - log
        - name
        - service
        - ordinal
        - host
        - rack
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
        daemons:
          items:
            type: string
          type: array
        datacenter:
          type: string
        labels:
          additionalProperties:
            type: string
          type: object
        name:
          type: string
        rack:
          description: Empty for a host in the default rack.
          type: string
        reason:
          type: string
        ssh:
          $ref: "#/components/schemas/SSH"
        status:
          enum:
            - unknown
            - online
            - offline
            - error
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
        - reason
        - daemons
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
        labels:
          description: KEY[=VALUE] sets a label and KEY- removes it.
          items:
            type: string
          type: array
        port:
          format: int64
          type: integer
        rack:
          type: string
        taints:
          description: KEY[=VALUE]:EFFECT sets a taint and KEY- removes it.
          items:
            type: string
          type: array
        user:
          type: string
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
            - admin
            - join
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
    JoinGrant:
      additionalProperties: false
      properties:
        ca:
          $ref: "#/components/schemas/SealedCA"
        cluster_id:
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
    NewDaemon:
      additionalProperties: false
      properties:
        host:
          type: string
        name:
          description: Names it SERVICE.NAME.
          type: string
      required:
        - host
      type: object
    NewSSHKey:
      additionalProperties: false
      properties:
        private:
          description: An unencrypted private key file.
          maxLength: 32768
          type: string
      required:
        - private
      type: object
    NewToken:
      additionalProperties: false
      properties:
        name:
          maxLength: 63
          pattern: ^[A-Za-z0-9_.@-]*$
          patternDescription: letters, digits and _.@-
          type: string
        ttl_seconds:
          description: 0 is never for an API token, and an hour for a join token.
          format: int64
          maximum: 3153600000
          minimum: 0
          type: integer
      type: object
    Pending:
      additionalProperties: false
      properties:
        count:
          format: int64
          type: integer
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
        pending:
          items:
            $ref: "#/components/schemas/Pending"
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
    Problem:
      additionalProperties: false
      properties:
        message:
          type: string
        since:
          format: date-time
          type: string
        subject:
          type: string
      required:
        - subject
        - message
      type: object
    SSH:
      additionalProperties: false
      properties:
        fingerprint:
          description: Of the pinned host key.
          type: string
        port:
          format: int64
          type: integer
        user:
          type: string
      required:
        - user
        - port
        - fingerprint
      type: object
    SSHKey:
      additionalProperties: false
      properties:
        fingerprint:
          type: string
        generated:
          description: True for the cluster's own key.
          type: boolean
        public:
          type: string
      required:
        - public
        - fingerprint
        - generated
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
    Server:
      additionalProperties: false
      properties:
        address:
          type: string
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
    Service:
      additionalProperties: false
      properties:
        name:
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
            - Deleting
          type: string
        wanted:
          format: int64
          type: integer
      required:
        - name
        - state
        - reason
        - since
        - progress
        - wanted
        - ready
        - revision
        - placement
      type: object
    ServiceDetail:
      additionalProperties: false
      properties:
        daemons:
          items:
            $ref: "#/components/schemas/Daemon"
          type: array
        name:
          type: string
        pending:
          items:
            $ref: "#/components/schemas/Pending"
          type: array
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
            - Deleting
          type: string
        view:
          description: Pass it as after to wait for news.
          format: int64
          minimum: 0
          type: integer
        wanted:
          format: int64
          type: integer
      required:
        - daemons
        - pending
        - view
        - name
        - state
        - reason
        - since
        - progress
        - wanted
        - ready
        - revision
        - placement
      type: object
    ServiceEdit:
      additionalProperties: false
      properties:
        count:
          format: int64
          type: integer
        label:
          description: Empty to select by no label.
          type: string
        placement:
          description: Replaces the whole placement.
          examples:
            - 3 label:mds
          type: string
      type: object
    Status:
      additionalProperties: false
      properties:
        cluster:
          $ref: "#/components/schemas/Cluster"
        hosts:
          format: int64
          type: integer
        hosts_online:
          format: int64
          type: integer
        problems:
          items:
            $ref: "#/components/schemas/Problem"
          type: array
        services:
          items:
            $ref: "#/components/schemas/Service"
          type: array
        warnings:
          items:
            type: string
          type: array
      required:
        - cluster
        - hosts
        - hosts_online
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
            - admin
            - join
          type: string
      required:
        - id
        - name
        - role
        - created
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
  /v1/cluster:
    get:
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
  /v1/cluster/join:
    post:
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
  /v1/cluster/servers/{name}:
    put:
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
  /v1/daemons:
    get:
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
      summary: Remove one daemon, and lower the count
  /v1/events:
    get:
      operationId: list-events
      parameters:
        - explode: false
          in: query
          name: service
          schema:
            type: string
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
  /v1/hosts:
    get:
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
  /v1/services:
    get:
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
      summary: Delete a service and its daemons
    get:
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
  /v1/ssh/keys:
    delete:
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
      summary: Forget an imported key
    get:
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
  /v1/status:
    get:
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
  /v1/tokens:
    get:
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
security:
  - token: []

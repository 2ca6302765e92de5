# Generated from the types in crates/api/ by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: accessbrokers.ptyard.dev
spec:
  group: ptyard.dev
  names:
    categories:
    - ptyard
    kind: AccessBroker
    plural: accessbrokers
    singular: accessbroker
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.pods
      name: Pods
      type: integer
    - jsonPath: .status.usage.totalTokens
      name: Tokens
      type: integer
    - jsonPath: .status.usage.cost
      name: Cost
      type: string
    - jsonPath: .status.conditions[?(@.type=="WithinBudget")].reason
      name: Budget
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Holds the keys that Workspaces use, counts what they spend, and is their only
          way out.
        properties:
          spec:
            default: {}
            description: >-
              What the workspaces that name this broker may reach. They can reach nothing
              else.
            properties:
              budget:
                description: "For all its workspaces together, deleted ones too. Default: no limit."
                properties:
                  cost:
                    description: A decimal number in quotes, in the currency of the broker's prices.
                    pattern: ^[0-9]{1,9}([.][0-9]{1,9})?$
                    type: string
                  per:
                    description: "The count starts again this often, in fixed periods of UTC: 24h begins at midnight. Default: never."
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least a second, such as 90s, 30m or 168h
                      rule: >-
                        self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >=
                        duration('1s')
                  tokens:
                    description: Input and output together, with cached input.
                    format: int64
                    minimum: 0
                    type: integer
                type: object
              egress:
                description: "Other hosts that workspaces may reach. Default: none."
                items:
                  properties:
                    host:
                      description: >-
                        A name, *.DOMAIN, *, an address or a range. A name that leads to a private
                        address also needs that address listed.
                      maxLength: 253
                      minLength: 1
                      type: string
                    ports:
                      description: "Default: 80 and 443."
                      items:
                        maximum: 65535
                        minimum: 1
                        type: integer
                      maxItems: 64
                      minItems: 1
                      type: array
                  required:
                  - host
                  type: object
                maxItems: 256
                type: array
              git:
                description: Git servers, or parts of them.
                items:
                  properties:
                    deliver:
                      description: "The refs to which tasks may deliver. Default: refs/heads/agent/*. It gives a workspace no right."
                      items:
                        maxLength: 255
                        type: string
                        x-kubernetes-validations:
                        - message: must be a whole ref, such as refs/heads/main or refs/heads/wip/*
                          rule: self.startsWith('refs/')
                      maxItems: 32
                      type: array
                    forge:
                      description: Whose API opens tasks' pull requests. A workspace cannot call it.
                      enum:
                      - GitHub
                      - GitLab
                      - Gitea
                      type: string
                    push:
                      description: "The refs that a workspace may push, such as refs/heads/wip/*. Default: none. It does not apply to tasks."
                      items:
                        maxLength: 255
                        type: string
                        x-kubernetes-validations:
                        - message: must be a whole ref, such as refs/heads/main or refs/heads/wip/*
                          rule: self.startsWith('refs/')
                      maxItems: 32
                      type: array
                    secretRef:
                      description: "A Secret with username and password, or bearerToken; and perhaps ca.crt. Default: no credentials."
                      properties:
                        name:
                          description: The Secret's name, in this namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    url:
                      description: A repository, or a prefix that is matched by whole path segments.
                      maxLength: 512
                      type: string
                      x-kubernetes-validations:
                      - message: must start with https:// or http://, and have no user, password, query or space
                        rule: self.matches('^(?i)https?://[^/@?# ]+(/[^?# ]*)?$')
                  required:
                  - url
                  type: object
                maxItems: 32
                type: array
              providers:
                description: Model providers.
                items:
                  properties:
                    allowedTools:
                      description: "What a request may have the provider do by itself, which egress cannot limit. Default: nothing."
                      items:
                        description: >-
                          What a request can make the provider do by itself, past the workspace's egress
                          rules.
                        enum:
                        - Fetch
                        - Search
                        - MCP
                        - Other
                        type: string
                      maxItems: 4
                      type: array
                    api:
                      description: The wire format. OpenAI covers chat completions and responses.
                      enum:
                      - Anthropic
                      - OpenAI
                      - Gemini
                      type: string
                    models:
                      description: "The models that may be used; * stands for any text. Default: any model."
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 256
                      type: array
                    name:
                      description: >-
                        What comes before the slash in a model's name, as in
                        anthropic/claude-sonnet-4-5.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    prices:
                      additionalProperties:
                        properties:
                          cacheRead:
                            description: "Default: the price of input."
                            pattern: ^[0-9]{1,9}([.][0-9]{1,9})?$
                            type: string
                          cacheWrite:
                            description: "Default: the price of input."
                            pattern: ^[0-9]{1,9}([.][0-9]{1,9})?$
                            type: string
                          input:
                            description: For input that is not cached.
                            pattern: ^[0-9]{1,9}([.][0-9]{1,9})?$
                            type: string
                          output:
                            description: For output, with reasoning.
                            pattern: ^[0-9]{1,9}([.][0-9]{1,9})?$
                            type: string
                        required:
                        - input
                        - output
                        type: object
                      description: >-
                        By model, for a million tokens; * stands for any text. A cost budget refuses a
                        model that has no price.
                      maxProperties: 256
                      type: object
                    secretRef:
                      description: Where the key is. The same Secret may hold a ca.crt for the server.
                      properties:
                        key:
                          description: The key in that Secret.
                          maxLength: 253
                          pattern: ^[.]?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                          type: string
                        name:
                          description: The Secret's name, in this namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    url:
                      description: "Default: that API's own. http:// is allowed, for servers in the cluster."
                      maxLength: 512
                      type: string
                      x-kubernetes-validations:
                      - message: must start with https:// or http://, and have no user, password, query or space
                        rule: self.matches('^(?i)https?://[^/@?# ]+(/[^?# ]*)?$')
                  required:
                  - api
                  - name
                  - secretRef
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              resources:
                description: "For the broker's own pod. Default: requests of 50m and 64Mi, and a limit of 512Mi."
                properties:
                  claims:
                    description: |-
                      Claims lists the names of resources, defined in spec.resourceClaims, that are used by this container.

                      This field depends on the DynamicResourceAllocation feature gate.

                      This field is immutable. It can only be set for containers.
                    items:
                      description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                      properties:
                        name:
                          description: >-
                            Name must match the name of one entry in pod.spec.resourceClaims of the Pod
                            where this field is used. It makes that resource available inside a container.
                          type: string
                        request:
                          description: >-
                            Request is the name chosen for a request in the referenced claim. If empty,
                            everything from the claim is made available, otherwise only the result of this
                            request.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  limits:
                    additionalProperties:
                      description: |-
                        Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                        The serialization format is:

                        ``` <quantity>        ::= <signedNumber><suffix>

                        	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                        <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                        	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                        <decimalSI>       ::= m | "" | k | M | G | T | P | E

                        	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                        <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                        No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                        When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                        Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                        - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                        The sign will be omitted unless the number is negative.

                        Examples:

                        - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                        Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                        Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                        This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                      x-kubernetes-int-or-string: true
                    description: "Limits describes the maximum amount of compute resources allowed. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                    type: object
                  requests:
                    additionalProperties:
                      description: |-
                        Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.

                        The serialization format is:

                        ``` <quantity>        ::= <signedNumber><suffix>

                        	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)

                        <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei

                        	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)

                        <decimalSI>       ::= m | "" | k | M | G | T | P | E

                        	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)

                        <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```

                        No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.

                        When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.

                        Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:

                        - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.

                        The sign will be omitted unless the number is negative.

                        Examples:

                        - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"

                        Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.

                        Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)

                        This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
                      x-kubernetes-int-or-string: true
                    description: "Requests describes the minimum amount of compute resources required. If Requests is omitted for a container, it defaults to Limits if that is explicitly specified, otherwise to an implementation-defined value. Requests cannot exceed Limits. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/"
                    type: object
                type: object
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the operator has observed.
            properties:
              conditions:
                description: Ready, Reconciling, Stalled and WithinBudget.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              observedGeneration:
                description: The generation of the spec that this describes.
                format: int64
                type: integer
              pods:
                description: How many pods may use it now, warm ones too.
                minimum: 0
                type: integer
              usage:
                description: >-
                  What its workspaces have used in the budget's present period. A restarted
                  broker goes on from here.
                properties:
                  cacheReadTokens:
                    description: The part of the input that was read from a cache.
                    format: int64
                    type: integer
                  cacheWriteTokens:
                    description: The part of the input that was written to a cache.
                    format: int64
                    type: integer
                  cost:
                    description: Of the calls to models that have a price, as a decimal number.
                    type: string
                  estimatedTokens:
                    description: >-
                      The part of the total that is an estimate, because an answer was cut short or
                      reported nothing.
                    format: int64
                    type: integer
                  inputTokens:
                    description: Tokens sent to models, with those that were cached.
                    format: int64
                    type: integer
                  outputTokens:
                    description: Tokens that models produced, with reasoning.
                    format: int64
                    type: integer
                  totalTokens:
                    description: The sum of those two.
                    format: int64
                    type: integer
                required:
                - inputTokens
                - outputTokens
                - totalTokens
                type: object
              usageSince:
                description: When that count began. It is absent if the count has never started again.
                format: date-time
                type: string
            type: object
        required:
        - spec
        title: AccessBroker
        type: object
        x-kubernetes-validations:
        - message: "the name must be a DNS label: at most 48 lower-case letters, digits and '-', with no dots"
          rule: >-
            size(self.metadata.name) <= 48 &&
            self.metadata.name.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      status: {}

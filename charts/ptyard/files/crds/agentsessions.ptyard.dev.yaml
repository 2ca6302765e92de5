# Generated from the types in crates/api/ by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: agentsessions.ptyard.dev
spec:
  group: ptyard.dev
  names:
    categories:
    - ptyard
    kind: AgentSession
    plural: agentsessions
    singular: agentsession
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.workspace
      name: Workspace
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.turns
      name: Turns
      type: integer
    - jsonPath: .status.lastStopReason
      name: Last stop
      type: string
    - jsonPath: .status.usage.totalTokens
      name: Tokens
      type: integer
    - jsonPath: .status.lastProgressAt
      name: Progress
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One conversation with a Workspace's coding agent.
        properties:
          spec:
            description: Where the conversation is held and how it begins. It cannot be changed.
            properties:
              prompt:
                description: A first turn. It is sent at most once.
                maxLength: 250000
                minLength: 1
                type: string
              workingDir:
                description: The agent's directory, relative to /workspace.
                maxLength: 512
                type: string
                x-kubernetes-validations:
                - message: must be relative to /workspace and must not contain '..'
                  rule: "!self.startsWith('/') && !self.matches('(^|/)[.][.](/|$)')"
              workspace:
                description: The Workspace whose agent holds the conversation.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: workspace cannot be changed
                  rule: self == oldSelf
            required:
            - workspace
            type: object
            x-kubernetes-validations:
            - message: >-
                an AgentSession's spec cannot be changed; send further prompts with `ptyard
                prompt`
              rule: self == oldSelf
          status:
            default:
              observedGeneration: -1
            description: What the sidecar has reported. It never holds prompts or what the agent said.
            properties:
              acpSessionId:
                description: The agent's own id for the conversation.
                type: string
              conditions:
                description: Ready, Reconciling and Stalled; with a spec.prompt, also Complete or Failed.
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
              lastProgressAt:
                description: When the agent last sent anything.
                format: date-time
                type: string
              lastStopReason:
                description: One of ACP's stop reasons, or error, timeout, budget or lost.
                type: string
              observedGeneration:
                description: The generation of the spec that this describes.
                format: int64
                type: integer
              pendingPermissions:
                description: Tool calls that wait for a decision.
                items:
                  properties:
                    id:
                      description: For `ptyard agent approve` and `deny`.
                      type: string
                    kind:
                      description: The ACP tool kind.
                      type: string
                    since:
                      description: When the agent asked.
                      format: date-time
                      type: string
                  required:
                  - id
                  - kind
                  - since
                  type: object
                type: array
              phase:
                description: A summary; the conditions give the cause.
                enum:
                - Pending
                - Idle
                - Working
                - AwaitingPermission
                - Suspended
                - Failed
                type: string
              prompt:
                description: The turn of spec.prompt.
                properties:
                  bootId:
                    description: The only boot of the sidecar that may send it.
                    type: string
                  error:
                    description: Why it failed.
                    type: string
                  id:
                    description: The turn's id. It is written before the prompt is sent.
                    type: string
                  podUid:
                    description: The pod that it was given to.
                    type: string
                  stopReason:
                    description: Set once the turn has ended.
                    type: string
                required:
                - bootId
                - id
                - podUid
                type: object
              restartedAt:
                description: The last value of the annotation ptyard.dev/restartedAt that was acted on.
                type: string
              turns:
                description: How many turns have ended.
                minimum: 0
                type: integer
              usage:
                description: Tokens and cost, summed over the conversation's model calls.
                properties:
                  cost:
                    description: In US dollars, as a decimal number, where the agent reports a cost.
                    type: string
                  inputTokens:
                    description: Tokens sent to the model.
                    format: int64
                    type: integer
                  outputTokens:
                    description: Tokens that the model produced.
                    format: int64
                    type: integer
                  partial:
                    description: True if some use is known to be missing, as after a turn that was cut short.
                    type: boolean
                  totalTokens:
                    description: All tokens, with those that were cached.
                    format: int64
                    type: integer
                required:
                - inputTokens
                - outputTokens
                - totalTokens
                type: object
            type: object
        required:
        - spec
        title: AgentSession
        type: object
        x-kubernetes-validations:
        - message: a name with a dot must start with its workspace's name and the dot
          rule: "!self.metadata.name.contains('.') || self.metadata.name.startsWith(self.spec.workspace + '.')"
    selectableFields:
    - jsonPath: .spec.workspace
    served: true
    storage: true
    subresources:
      status: {}

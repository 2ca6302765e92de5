# Generated from the types in crates/api/ by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: agenttasks.ptyard.dev
spec:
  group: ptyard.dev
  names:
    categories:
    - ptyard
    kind: AgentTask
    plural: agenttasks
    singular: agenttask
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .status.attempts
      name: Attempts
      type: integer
    - jsonPath: .status.changes.summary
      name: Changes
      type: string
    - jsonPath: .status.usage.cost
      name: Cost
      type: string
    - jsonPath: .status.branch
      name: Branch
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.template
      name: Template
      priority: 1
      type: string
    - jsonPath: .spec.priority
      name: Priority
      priority: 1
      type: integer
    - jsonPath: .status.usage.totalTokens
      name: Tokens
      priority: 1
      type: integer
    - jsonPath: .status.pullRequest
      name: Pull request
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A prompt that an agent works on in a Workspace of its own, and that ends in a
          verdict.
        properties:
          spec:
            description: >-
              What to do, how to check it, and where the result goes. Editing it runs nothing
              again.
            properties:
              budget:
                description: "What it may spend on models, retries included. It needs a broker. Default: the template's."
                properties:
                  cost:
                    description: A decimal number in quotes, in the currency of the broker's prices.
                    pattern: ^[0-9]{1,9}([.][0-9]{1,9})?$
                    type: string
                  tokens:
                    description: Input and output together, with cached input.
                    format: int64
                    minimum: 0
                    type: integer
                type: object
              cancel:
                description: End the task, unless its push has been granted already.
                type: boolean
              deliver:
                description: "Where a result that has passed goes. Default: it stays in the workspace."
                properties:
                  branch:
                    description: A branch in the repository of workingDir. It is never pushed by force.
                    maxLength: 200
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: >-
                        must be a name that git takes for a branch, such as agent/fix-typos, without
                        refs/heads/
                      rule: "!self.matches(r'^[-/.]|[/.]$|[.][.]|//|/[.]|[.]lock(/|$)|@[{]|[[:cntrl:] ~^:?*\\[\\\\]|^refs/|^@$|^HEAD$')"
                  pullRequest:
                    description: Open a pull request for the branch. It needs a broker that names the forge.
                    properties:
                      base:
                        description: "The branch to merge into. Default: the repository's default branch."
                        maxLength: 200
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            must be a name that git takes for a branch, such as agent/fix-typos, without
                            refs/heads/
                          rule: "!self.matches(r'^[-/.]|[/.]$|[.][.]|//|/[.]|[.]lock(/|$)|@[{]|[[:cntrl:] ~^:?*\\[\\\\]|^refs/|^@$|^HEAD$')"
                    type: object
                  title:
                    description: "The commit's subject and the pull request's title. Default: Task NAME."
                    maxLength: 200
                    pattern: ^[^\s[:cntrl:]][^[:cntrl:]]*$
                    type: string
                required:
                - branch
                type: object
              maxAttempts:
                description: "Default: 3."
                maximum: 20
                minimum: 1
                type: integer
              priority:
                description: "A higher one starts first. Default: 0."
                format: int32
                type: integer
              prompt:
                description: What the agent is asked to do.
                maxLength: 250000
                minLength: 1
                pattern: \S
                type: string
              template:
                description: >-
                  The WorkspaceTemplate that gives its sources, agent and broker, and in whose
                  queue it waits.
                maxLength: 63
                minLength: 1
                type: string
              timeout:
                description: "How long a run may take, not counting time in the queue. Default: 4h."
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least a second, such as 90s, 30m or 168h
                  rule: >-
                    self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >=
                    duration('1s')
              verify:
                description: >-
                  A script for `sh -e` that ptyard runs after each attempt. If it fails, its
                  output is the next prompt.
                maxLength: 32000
                minLength: 1
                pattern: \S
                type: string
              workingDir:
                description: "Where the agent and verify run, relative to /workspace. Default: the path of the template's only source."
                maxLength: 512
                type: string
                x-kubernetes-validations:
                - message: must be relative to /workspace and must not contain '..'
                  rule: "!self.startsWith('/') && !self.matches('(^|/)[.][.](/|$)')"
            required:
            - prompt
            type: object
            x-kubernetes-validations:
            - message: template cannot be changed; delete the task and apply it again
              rule: "has(self.template) ? has(oldSelf.template) && self.template == oldSelf.template : !has(oldSelf.template)"
            - message: workingDir cannot be changed; delete the task and apply it again
              rule: "has(self.workingDir) ? has(oldSelf.workingDir) && self.workingDir == oldSelf.workingDir : !has(oldSelf.workingDir)"
          status:
            default:
              observedGeneration: -1
            description: >-
              What the operator has observed. It never holds a prompt, output or what the
              agent said.
            properties:
              attempts:
                description: How many attempts this run has begun.
                minimum: 0
                type: integer
              bootId:
                description: >-
                  The only boot of the sidecar that may begin the latest attempt. It is written
                  before the prompt is sent.
                type: string
              branch:
                description: The branch, once it has been pushed.
                type: string
              changes:
                description: The difference between the files and the commit at which the task began.
                properties:
                  deletions:
                    description: Lines that were removed.
                    minimum: 0
                    type: integer
                  files:
                    description: Files that were added, changed, renamed or deleted.
                    minimum: 0
                    type: integer
                  insertions:
                    description: Lines that were added.
                    minimum: 0
                    type: integer
                  summary:
                    description: The same, for a column.
                    type: string
                required:
                - deletions
                - files
                - insertions
                - summary
                type: object
              commit:
                description: The last commit that was pushed.
                type: string
              conditions:
                description: Ready, Reconciling and Stalled; with a verdict, also Complete or Failed.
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
              delivery:
                description: The one push that this run has been granted.
                properties:
                  branch:
                    description: The branch.
                    type: string
                  commit:
                    description: The commit whose tree has passed.
                    type: string
                  onto:
                    description: Where the branch was before. It is absent for a new branch.
                    type: string
                  pushed:
                    description: Whether the push is done.
                    type: boolean
                  repository:
                    description: The source's URL.
                    type: string
                  since:
                    description: When it was granted.
                    format: date-time
                    type: string
                  verified:
                    description: Whether verify has passed on its tree.
                    type: boolean
                required:
                - branch
                - commit
                - repository
                - since
                - verified
                type: object
              discardedWorkspace:
                description: >-
                  The UID of a Workspace that this run does not go on with, since it starts
                  afresh.
                type: string
              finishedAt:
                description: When it got its verdict.
                format: date-time
                type: string
              observedGeneration:
                description: The generation of the spec that this describes.
                format: int64
                type: integer
              phase:
                description: A summary; the conditions give the cause.
                enum:
                - Queued
                - Running
                - AwaitingPermission
                - Verifying
                - Succeeded
                - Failed
                - Cancelled
                type: string
              pullRequest:
                description: The pull request's URL.
                type: string
              queuedAt:
                description: When this run joined the queue.
                format: date-time
                type: string
              reason:
                description: "Why, in a word: such as Verified, Unverified, NoChanges, VerifyFailed, BudgetSpent, TimedOut, AgentFailed or PushRejected."
                type: string
              restartedAt:
                description: The last value of the annotation ptyard.dev/restartedAt that was acted on.
                type: string
              run:
                description: 1, and one more after each retry.
                minimum: 0
                type: integer
              source:
                description: The source that its workspace works in, as it was at the first attempt there.
                properties:
                  git:
                    description: The repository's URL.
                    type: string
                  path:
                    description: Where it is cloned, relative to /workspace.
                    type: string
                required:
                - git
                - path
                type: object
              startedAt:
                description: When it left the queue.
                format: date-time
                type: string
              startsOver:
                description: "True from a fresh retry to the next push: the files do not go on from what was pushed before."
                type: boolean
              stoppingSince:
                description: When the sidecar was told to stop, after a cancel or at the timeout.
                format: date-time
                type: string
              usage:
                description: >-
                  What its workspace has used, as counted at the broker, or else as the agent
                  reports it.
                properties:
                  cost:
                    description: As a decimal number, where the model has a price.
                    type: string
                  totalTokens:
                    description: Input and output together, with cached input.
                    format: int64
                    type: integer
                required:
                - totalTokens
                type: object
              workspace:
                description: The name of its Workspace and its AgentSession, once it has started.
                type: string
            type: object
        required:
        - spec
        title: AgentTask
        type: object
        x-kubernetes-validations:
        - message: "the name must be a DNS label: at most 63 lower-case letters, digits and '-', with no dots"
          rule: >-
            size(self.metadata.name) <= 63 &&
            self.metadata.name.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      status: {}

// Generated from crds/workspacetemplates.ptyard.dev.yaml by `hack/sdk-typescript generate`. Do not edit.

export interface Templates {
  WorkspaceTemplateSpec?: WorkspaceTemplateSpec;
  WorkspaceTemplateStatus?: WorkspaceTemplateStatus;
}
/**
 * Defaults, and a pool. Editing them restarts nobody's work.
 */
export interface WorkspaceTemplateSpec {
  /**
   * How many of its AgentTasks run at once. The others wait, with no pod. 0 pauses the queue. Default: no limit.
   */
  maxTasks?: number;
  /**
   * How many pods to keep ready, with their volumes, sources and setup done.
   */
  warm?: number;
  /**
   * A Workspace's spec. Maps merge with the Workspace's own, env merges by name, and other lists are replaced.
   */
  workspace?: {
    /**
     * The coding agent that AgentSessions talk to.
     */
    agent?: {
      /**
       * Any other program that speaks ACP on stdio. Default: [opencode, acp], from the image.
       *
       * @minItems 1
       */
      command?: string[];
      /**
       * The agent's own configuration, such as its model.
       */
      config?: {
        [k: string]: unknown;
      };
      /**
       * MCP servers whose tools the agent gets in every conversation.
       *
       * @maxItems 32
       */
      mcpServers?: {
        /**
         * The command's arguments.
         *
         * @maxItems 64
         */
        args?: string[];
        /**
         * A program in the image that speaks MCP on stdio. The agent starts it.
         */
        command?: string;
        /**
         * Variables for the command.
         *
         * @maxItems 64
         */
        env?: {
          /**
           * The name of the variable or header.
           */
          name: string;
          /**
           * Plain text, which whoever may read this object can see.
           */
          value: string;
        }[];
        /**
         * Headers for the calls to that address.
         *
         * @maxItems 64
         */
        headers?: {
          /**
           * The name of the variable or header.
           */
          name: string;
          /**
           * Plain text, which whoever may read this object can see.
           */
          value: string;
        }[];
        /**
         * The agent puts it in the names of the server's tools.
         */
        name: string;
        /**
         * How to talk to that address. Default: http.
         */
        type?: "http" | "sse";
        /**
         * The address of a server that runs already.
         */
        url?: string;
      }[];
      /**
       * An agent that ptyard knows, and brings along if the image lacks it. Changing it replaces the pod.
       */
      name?: "opencode" | "claude" | "codex" | "gemini";
      /**
       * What the agent may do, by ACP tool kind. Default: {default: Ask, read: Allow, search: Allow}.
       */
      permissions?: {
        /**
         * For every kind that is not given, except read and search.
         */
        default?: "Allow" | "Ask" | "Deny";
        /**
         * Deleting files.
         */
        delete?: "Allow" | "Ask" | "Deny";
        /**
         * Changing files.
         */
        edit?: "Allow" | "Ask" | "Deny";
        /**
         * Running commands.
         */
        execute?: "Allow" | "Ask" | "Deny";
        /**
         * Fetching from the network.
         */
        fetch?: "Allow" | "Ask" | "Deny";
        /**
         * Moving files.
         */
        move?: "Allow" | "Ask" | "Deny";
        /**
         * Tools of no other kind.
         */
        other?: "Allow" | "Ask" | "Deny";
        /**
         * Reading files.
         */
        read?: "Allow" | "Ask" | "Deny";
        /**
         * Searching files.
         */
        search?: "Allow" | "Ask" | "Deny";
        /**
         * Changing the agent's mode.
         */
        switch_mode?: "Allow" | "Ask" | "Deny";
        /**
         * Planning.
         */
        think?: "Allow" | "Ask" | "Deny";
      };
      /**
       * Let the agent load a repository's own settings, hooks and plugins, which can run code and redirect the key.
       */
      projectConfig?: boolean;
      /**
       * How long a turn may take, not counting time spent waiting for a permission. Default: 30m.
       */
      turnTimeout?: string;
    };
    /**
     * An AccessBroker in this namespace. It adds keys to the workspace's calls, and is its only way out.
     */
    broker?: string;
    /**
     * What the workspace may spend on models in all its life. It needs a broker. Default: no limit.
     */
    budget?: {
      /**
       * A decimal number in quotes, in the currency of the broker's prices.
       */
      cost?: string;
      /**
       * Input and output together, with cached input.
       */
      tokens?: number;
    };
    /**
     * Keep a Shell that has the workspace's name. Default: true.
     */
    defaultShell?: boolean;
    /**
     * A git repository that is cloned to ~/.dotfiles and installed after the setup. It replaces a template's whole.
     */
    dotfiles?: {
      /**
       * The repository's HTTPS or SSH URL.
       */
      git: string;
      /**
       * A branch, tag or commit. Default: the repository's default branch.
       */
      ref?: string;
      /**
       * A Secret, as for a source.
       */
      secretRef?: {
        /**
         * The Secret's name, in this namespace.
         */
        name: string;
      };
    };
    /**
     * Environment variables, as in a container.
     *
     * Items: EnvVar represents an environment variable present in a Container.
     */
    env?: {
      /**
       * Name of the environment variable. May consist of any printable ASCII characters except '='.
       */
      name: string;
      /**
       * Variable references $(VAR_NAME) are expanded using the previously defined environment variables in the container and any service environment variables. If a variable cannot be resolved, the reference in the input string will be unchanged. Double $$ are reduced to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e. "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)". Escaped references will never be expanded, regardless of whether the variable exists or not. Defaults to "".
       */
      value?: string;
      /**
       * Source for the environment variable's value. Cannot be used if value is not empty.
       */
      valueFrom?: {
        /**
         * Selects a key of a ConfigMap.
         */
        configMapKeyRef?: {
          /**
           * The key to select.
           */
          key: string;
          /**
           * Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
           */
          name: string;
          /**
           * Specify whether the ConfigMap or its key must be defined
           */
          optional?: boolean;
        };
        /**
         * Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`, spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
         */
        fieldRef?: {
          /**
           * Version of the schema the FieldPath is written in terms of, defaults to "v1".
           */
          apiVersion?: string;
          /**
           * Path of the field to select in the specified API version.
           */
          fieldPath: string;
        };
        /**
         * FileKeyRef selects a key of the env file. Requires the EnvFiles feature gate to be enabled.
         */
        fileKeyRef?: {
          /**
           * The key within the env file. An invalid key will prevent the pod from starting. The keys defined within a source may consist of any printable ASCII characters except '='. During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
           */
          key: string;
          /**
           * Specify whether the file or its key must be defined. If the file or key does not exist, then the env var is not published. If optional is set to true and the specified key does not exist, the environment variable will not be set in the Pod's containers.
           *
           * If optional is set to false and the specified key does not exist, an error will be returned during Pod creation.
           */
          optional?: boolean;
          /**
           * The path within the volume from which to select the file. Must be relative and may not contain the '..' path or start with '..'.
           */
          path: string;
          /**
           * The name of the volume mount containing the env file.
           */
          volumeName: string;
        };
        /**
         * Selects a resource of the container: only resources limits and requests (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
         */
        resourceFieldRef?: {
          /**
           * Container name: required for volumes, optional for env vars
           */
          containerName?: string;
          /**
           * Specifies the output format of the exposed resources, defaults to "1"
           */
          divisor?: string | number;
          /**
           * Required: resource to select
           */
          resource: string;
        };
        /**
         * Selects a key of a secret in the pod's namespace
         */
        secretKeyRef?: {
          /**
           * The key of the secret to select from.  Must be a valid secret key.
           */
          key: string;
          /**
           * Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
           */
          name: string;
          /**
           * Specify whether the Secret or its key must be defined
           */
          optional?: boolean;
        };
      };
    }[];
    /**
     * Sources of environment variables, as in a container.
     *
     * Items: EnvFromSource represents the source of a set of ConfigMaps or Secrets
     */
    envFrom?: {
      /**
       * The ConfigMap to select from
       */
      configMapRef?: {
        /**
         * Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
         */
        name: string;
        /**
         * Specify whether the ConfigMap must be defined
         */
        optional?: boolean;
      };
      /**
       * Optional text to prepend to the name of each environment variable. May consist of any printable ASCII characters except '='.
       */
      prefix?: string;
      /**
       * The Secret to select from
       */
      secretRef?: {
        /**
         * Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
         */
        name: string;
        /**
         * Specify whether the Secret must be defined
         */
        optional?: boolean;
      };
    }[];
    /**
     * Hold back a drain for at most this much continuous work. Default: 1h.
     */
    evictionGrace?: string;
    /**
     * Sleep after being idle this long, and wake on use. Default, and with ephemeral storage: never.
     */
    idleTimeout?: string;
    /**
     * The image that shells see. Its entrypoint is not run. Default: the chart's workspace image.
     */
    image?: string;
    /**
     * Keep the end of each session's output on the volume and in the archive. Default: true.
     */
    keepOutput?: boolean;
    /**
     * A pod template that is merged in last, by Kubernetes' merge keys. The main container is named `workspace`.
     */
    podTemplate?: {
      [k: string]: unknown;
    };
    /**
     * Requests and limits, as in a container.
     */
    resources?: {
      /**
       * Claims lists the names of resources, defined in spec.resourceClaims, that are used by this container.
       *
       * This field depends on the DynamicResourceAllocation feature gate.
       *
       * This field is immutable. It can only be set for containers.
       *
       * Items: ResourceClaim references one entry in PodSpec.ResourceClaims.
       */
      claims?: {
        /**
         * Name must match the name of one entry in pod.spec.resourceClaims of the Pod where this field is used. It makes that resource available inside a container.
         */
        name: string;
        /**
         * Request is the name chosen for a request in the referenced claim. If empty, everything from the claim is made available, otherwise only the result of this request.
         */
        request?: string;
      }[];
      /**
       * Limits describes the maximum amount of compute resources allowed. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
       */
      limits?: {
        /**
         * Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.
         *
         * The serialization format is:
         *
         * ``` <quantity>        ::= <signedNumber><suffix>
         *
         * 	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)
         *
         * <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei
         *
         * 	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)
         *
         * <decimalSI>       ::= m | "" | k | M | G | T | P | E
         *
         * 	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)
         *
         * <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```
         *
         * No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.
         *
         * When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.
         *
         * Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:
         *
         * - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.
         *
         * The sign will be omitted unless the number is negative.
         *
         * Examples:
         *
         * - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"
         *
         * Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.
         *
         * Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)
         *
         * This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
         */
        [k: string]: string | number;
      };
      /**
       * Requests describes the minimum amount of compute resources required. If Requests is omitted for a container, it defaults to Limits if that is explicitly specified, otherwise to an implementation-defined value. Requests cannot exceed Limits. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
       */
      requests?: {
        /**
         * Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.
         *
         * The serialization format is:
         *
         * ``` <quantity>        ::= <signedNumber><suffix>
         *
         * 	(Note that <suffix> may be empty, from the "" case in <decimalSI>.)
         *
         * <digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= "+" | "-" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei
         *
         * 	(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)
         *
         * <decimalSI>       ::= m | "" | k | M | G | T | P | E
         *
         * 	(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)
         *
         * <decimalExponent> ::= "e" <signedNumber> | "E" <signedNumber> ```
         *
         * No matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.
         *
         * When a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.
         *
         * Before serializing, Quantity will be put in "canonical form". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:
         *
         * - No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.
         *
         * The sign will be omitted unless the number is negative.
         *
         * Examples:
         *
         * - 1.5 will be serialized as "1500m" - 1.5Gi will be serialized as "1536Mi"
         *
         * Note that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.
         *
         * Non-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)
         *
         * This format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation.
         */
        [k: string]: string | number;
      };
    };
    /**
     * A script for `sh -e`. It runs in /workspace after the sources, until it has succeeded once on this volume.
     */
    setup?: string;
    /**
     * Git repositories to clone, each once per volume.
     *
     * @maxItems 16
     */
    sources?: {
      /**
       * The repository's HTTPS or SSH URL.
       */
      git: string;
      /**
       * Where to clone it, relative to /workspace. Default: /workspace itself.
       */
      path?: string;
      /**
       * A branch, tag or commit. Default: the repository's default branch.
       */
      ref?: string;
      /**
       * A Secret with username and password, or bearerToken, or identity and known_hosts; and perhaps ca.crt.
       */
      secretRef?: {
        /**
         * The Secret's name, in this namespace.
         */
        name: string;
      };
    }[];
    /**
     * Where /workspace, the home directory and ptyard's records are kept. Default: a new claim of 10Gi.
     */
    storage?: {
      /**
       * Keep everything in the pod, and lose it with the pod.
       */
      ephemeral?: boolean;
      /**
       * A claim of your own. ptyard never deletes it.
       */
      existingClaim?: string;
      /**
       * The size of the claim that ptyard makes. It can grow where the storage class allows. Default: 10Gi.
       */
      size?: string;
      /**
       * Default: the cluster's default class.
       */
      storageClassName?: string;
      /**
       * Retain (the default) keeps the claim for a later Workspace of the same name. Delete removes it with the Workspace.
       */
      whenDeleted?: "Retain" | "Delete";
    };
    /**
     * Remove the pod, keep the volume, and refuse calls.
     */
    suspend?: boolean;
    /**
     * Expire this long after the last use. Default: never.
     */
    ttl?: string;
    /**
     * Expire (the default) keeps the object, so that GitOps does not create it again. Delete removes it.
     */
    ttlAction?: "Expire" | "Delete";
  };
}
/**
 * What the operator has observed.
 */
export interface WorkspaceTemplateStatus {
  /**
   * Ready, Reconciling and Stalled.
   *
   * Items: Condition contains details for one aspect of the current state of this API Resource.
   */
  conditions?: {
    /**
     * lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
     */
    lastTransitionTime: string;
    /**
     * message is a human readable message indicating details about the transition. This may be an empty string.
     */
    message: string;
    /**
     * observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
     */
    observedGeneration?: number;
    /**
     * reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
     */
    reason: string;
    /**
     * status of the condition, one of True, False, Unknown.
     */
    status: string;
    /**
     * type of condition in CamelCase or in foo.example.com/CamelCase.
     */
    type: string;
  }[];
  /**
   * The generation of the spec that this describes.
   */
  observedGeneration?: number;
  /**
   * How many warm pods can be claimed now.
   */
  ready?: number;
}

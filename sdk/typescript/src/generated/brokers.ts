// Generated from crds/accessbrokers.ptyard.dev.yaml by `hack/sdk-typescript generate`. Do not edit.

export interface Brokers {
  AccessBrokerSpec?: AccessBrokerSpec;
  AccessBrokerStatus?: AccessBrokerStatus;
}
/**
 * What the workspaces that name this broker may reach. They can reach nothing else.
 */
export interface AccessBrokerSpec {
  /**
   * For all its workspaces together, deleted ones too. Default: no limit.
   */
  budget?: {
    /**
     * A decimal number in quotes, in the currency of the broker's prices.
     */
    cost?: string;
    /**
     * The count starts again this often, in fixed periods of UTC: 24h begins at midnight. Default: never.
     */
    per?: string;
    /**
     * Input and output together, with cached input.
     */
    tokens?: number;
  };
  /**
   * Other hosts that workspaces may reach. Default: none.
   *
   * @maxItems 256
   */
  egress?: {
    /**
     * A name, *.DOMAIN, *, an address or a range. A name that leads to a private address also needs that address listed.
     */
    host: string;
    /**
     * Default: 80 and 443.
     *
     * @minItems 1
     * @maxItems 64
     */
    ports?: number[];
  }[];
  /**
   * Git servers, or parts of them.
   *
   * @maxItems 32
   */
  git?: {
    /**
     * The refs to which tasks may deliver. Default: refs/heads/agent/*. It gives a workspace no right.
     *
     * @maxItems 32
     */
    deliver?: string[];
    /**
     * Whose API opens tasks' pull requests. A workspace cannot call it.
     */
    forge?: "GitHub" | "GitLab" | "Gitea";
    /**
     * The refs that a workspace may push, such as refs/heads/wip/*. Default: none. It does not apply to tasks.
     *
     * @maxItems 32
     */
    push?: string[];
    /**
     * A Secret with username and password, or bearerToken; and perhaps ca.crt. Default: no credentials.
     */
    secretRef?: {
      /**
       * The Secret's name, in this namespace.
       */
      name: string;
    };
    /**
     * A repository, or a prefix that is matched by whole path segments.
     */
    url: string;
  }[];
  /**
   * Model providers.
   *
   * @maxItems 16
   */
  providers?: {
    /**
     * What a request may have the provider do by itself, which egress cannot limit. Default: nothing.
     *
     * @maxItems 4
     *
     * Items: What a request can make the provider do by itself, past the workspace's egress rules.
     */
    allowedTools?: ("Fetch" | "Search" | "MCP" | "Other")[];
    /**
     * The wire format. OpenAI covers chat completions and responses.
     */
    api: "Anthropic" | "OpenAI" | "Gemini";
    /**
     * The models that may be used; * stands for any text. Default: any model.
     *
     * @maxItems 256
     */
    models?: string[];
    /**
     * What comes before the slash in a model's name, as in anthropic/claude-sonnet-4-5.
     */
    name: string;
    /**
     * By model, for a million tokens; * stands for any text. A cost budget refuses a model that has no price.
     */
    prices?: {
      [k: string]: {
        /**
         * Default: the price of input.
         */
        cacheRead?: string;
        /**
         * Default: the price of input.
         */
        cacheWrite?: string;
        /**
         * For input that is not cached.
         */
        input: string;
        /**
         * For output, with reasoning.
         */
        output: string;
      };
    };
    /**
     * Where the key is. The same Secret may hold a ca.crt for the server.
     */
    secretRef: {
      /**
       * The key in that Secret.
       */
      key: string;
      /**
       * The Secret's name, in this namespace.
       */
      name: string;
    };
    /**
     * Default: that API's own. http:// is allowed, for servers in the cluster.
     */
    url?: string;
  }[];
  /**
   * For the broker's own pod. Default: requests of 50m and 64Mi, and a limit of 512Mi.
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
}
/**
 * What the operator has observed.
 */
export interface AccessBrokerStatus {
  /**
   * Ready, Reconciling, Stalled and WithinBudget.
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
   * How many pods may use it now, warm ones too.
   */
  pods?: number;
  /**
   * What its workspaces have used in the budget's present period. A restarted broker goes on from here.
   */
  usage?: {
    /**
     * The part of the input that was read from a cache.
     */
    cacheReadTokens?: number;
    /**
     * The part of the input that was written to a cache.
     */
    cacheWriteTokens?: number;
    /**
     * Of the calls to models that have a price, as a decimal number.
     */
    cost?: string;
    /**
     * The part of the total that is an estimate, because an answer was cut short or reported nothing.
     */
    estimatedTokens?: number;
    /**
     * Tokens sent to models, with those that were cached.
     */
    inputTokens: number;
    /**
     * Tokens that models produced, with reasoning.
     */
    outputTokens: number;
    /**
     * The sum of those two.
     */
    totalTokens: number;
  };
  /**
   * When that count began. It is absent if the count has never started again.
   */
  usageSince?: string;
}

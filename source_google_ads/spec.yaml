supportsIncremental: true
connectionSpecification:
  $schema: http://json-schema.org/draft-07/schema#
  title: Google Ads
  type: object
  required: [credentials, customer_id]
  additionalProperties: true
  groups:
    - { id: access, title: Credentials }
    - { id: accounts, title: Accounts }
    - { id: data, title: What to read }
    - { id: quota, title: Freshness and quota }
    - { id: state, title: State and repairs }
    - { id: advanced, title: Advanced }
  properties:
    credentials:
      title: Credentials
      description: How to sign in to Google. No developer token is needed.
      type: object
      group: access
      order: 0
      oneOf:
        - title: Service account
          type: object
          required: [auth_type, service_account_key]
          properties:
            auth_type: { type: string, const: service_account, order: 0 }
            service_account_key:
              title: Service account key
              description: >-
                The whole text of the JSON key file. Add the service account's email as a read-only user of
                the Google Ads account or its manager.
              type: string
              multiline: true
              airbyte_secret: true
              order: 1
            impersonated_email:
              title: User to act as
              description: >-
                Only for domain-wide delegation in Google Workspace: the user of the Google Ads accounts whom the
                service account acts as. Leave it empty if the service account is a user itself.
              type: string
              examples: [ads@example.com]
              order: 2
        - title: OAuth refresh token
          type: object
          required: [auth_type, client_id, client_secret, refresh_token]
          properties:
            auth_type: { type: string, const: refresh_token, order: 0 }
            client_id:
              title: Client ID
              description: The id of the OAuth client in your Google Cloud project.
              type: string
              order: 1
            client_secret:
              title: Client secret
              description: The secret of that OAuth client.
              type: string
              airbyte_secret: true
              order: 2
            refresh_token:
              title: Refresh token
              description: >-
                A refresh token with the adwords scope. It lasts only 7 days while the consent screen is in
                Testing.
              type: string
              airbyte_secret: true
              order: 3
            quota_project_id:
              title: Quota project
              description: >-
                Seldom needed. It is sent to Google as the project that the requests count against. It does not choose
                the access level, which is that of the project that owns the OAuth client.
              type: string
              order: 4
        - title: Access token (for a trial)
          type: object
          required: [auth_type, access_token]
          properties:
            auth_type: { type: string, const: access_token, order: 0 }
            access_token:
              title: Access token
              description: It lasts about an hour and is never renewed.
              type: string
              airbyte_secret: true
              order: 1
    customer_id:
      title: Customer ID
      description: >-
        The 10-digit id of an account or a manager, several with commas, or all for every account that the
        credentials reach. Dashes are fine.
      type: string
      examples: ["123-456-7890", "123-456-7890, 234-567-8901", all]
      group: accounts
      order: 1
    include_client_accounts:
      title: Read the manager's clients
      description: >-
        Read every enabled, suspended or test client under the managers given, at any depth. New clients are
        found within an hour and are backfilled.
      type: boolean
      default: false
      always_show: true
      group: accounts
      order: 2
    login_customer_id:
      title: Login customer ID
      description: >-
        The manager through which the credentials reach the accounts. Leave it empty if they are a direct user
        of each id above.
      type: string
      examples: ["987-654-3210"]
      always_show: true
      group: accounts
      order: 3
    additional_customer_ids:
      title: More customer IDs
      description: Further accounts or managers. An account that is reached twice is read once.
      type: array
      items: { type: string }
      maxItems: 20000
      default: []
      group: accounts
      order: 4
    excluded_customer_ids:
      title: Excluded customer IDs
      description: Client accounts to leave out.
      type: array
      items: { type: string }
      maxItems: 20000
      default: []
      group: accounts
      order: 5
    account_labels:
      title: Account labels
      description: >-
        Read only the clients that have one of these labels of their manager's, by name. Leave it empty to read
        all. A client that loses its label counts as excluded.
      type: array
      items: { type: string }
      maxItems: 1000
      default: []
      examples: [["Managed"]]
      group: accounts
      order: 6
    resources:
      title: Resources
      description: >-
        The streams to offer: names (keyword_view), patterns (asset%, or % for all) and the presets overview,
        search, audience_and_geography, performance_max_and_assets, agency, history, fivetran and transfer.
      type: array
      items: { type: string }
      maxItems: 1000
      default: [overview]
      examples: [[search, "asset%"]]
      always_show: true
      group: data
      order: 7
    start_date:
      title: Start date
      description: >-
        The first day to read, in each account's time zone. When empty, reports go back two years and logs 90
        days. Google keeps 37 months of daily data.
      type: string
      format: date
      pattern_descriptor: YYYY-MM-DD
      examples: ["2026-01-01"]
      always_show: true
      group: data
      order: 8
    end_date:
      title: End date
      description: The last day to read. When empty, it is today in each account's time zone.
      type: string
      format: date
      pattern_descriptor: YYYY-MM-DD
      examples: ["2026-12-31"]
      group: data
      order: 9
    start_positions:
      title: Start dates by stream
      description: Entries of name=date or pattern%=date that override the start date. The date may be today.
      type: array
      items: { type: string }
      maxItems: 1000
      default: []
      examples: [["search_term_view=2026-06-01", "click_view=today"]]
      group: data
      order: 10
    conversion_window_days:
      title: Conversion window (days)
      description: >-
        How far back each poll of a report looks for late conversions and other changes. Once a week it looks
        back 144 days.
      type: integer
      minimum: 1
      maximum: 90
      default: 30
      group: data
      order: 11
    custom_queries:
      title: Custom queries
      description: >-
        Your own GAQL queries, each the stream custom_ plus its name. A query with metrics becomes a
        report; one without is re-read whole.
      type: array
      maxItems: 500
      default: []
      group: data
      order: 12
      items:
        type: object
        required: [name]
        properties:
          name:
            title: Name
            description: Up to 56 letters, digits and underscores.
            type: string
            examples: [spend_by_hour]
            order: 0
          query:
            title: Query
            description: >-
              A query from Google's Query Builder or a script, without LIMIT. Its date filter becomes the stream's
              range. Or leave it empty and give a resource and fields.
            type: string
            multiline: true
            examples: ["SELECT campaign.id, segments.hour, metrics.cost_micros FROM campaign"]
            always_show: true
            order: 1
          resource:
            title: Resource
            description: The resource to read from, in place of a query.
            type: string
            examples: [campaign]
            order: 2
          fields:
            title: Fields
            description: The fields to select from that resource.
            type: [array, string]
            items: { type: string }
            examples: [[campaign.id, metrics.clicks]]
            order: 3
          filter:
            title: Filter
            description: Conditions for that resource, joined by AND.
            type: string
            multiline: true
            examples: ["campaign.advertising_channel_type = 'SEARCH'"]
            order: 4
          customer_id:
            title: Customer ID
            description: One account to read in place of the source's accounts.
            type: string
            examples: ["123-456-7890"]
            order: 5
          period:
            title: Period
            description: The length of time that each row of a query with metrics covers.
            type: string
            enum: [day, week, month, quarter, year]
            default: day
            order: 6
          as_written:
            title: Run as written
            description: >-
              Send the query unchanged, LIMIT and PARAMETERS included. The stream then has no primary key, and
              is read whole at every sync.
            type: boolean
            default: false
            order: 7
    client_keys:
      title: Client keys
      description: Your own name for each account's client, for the client_key column of ad_spend_daily.
      type: array
      maxItems: 20000
      default: []
      group: data
      order: 13
      items:
        type: object
        required: [customer_id, client_key]
        properties:
          customer_id:
            title: Customer ID
            description: The account.
            type: string
            examples: ["123-456-7890"]
            order: 0
          client_key:
            title: Client key
            description: The key that this client has in your other tables.
            type: string
            examples: [alpine_boots]
            order: 1
    daily_operations_budget:
      title: Daily operations budget
      description: >-
        The API operations that this connection's incremental syncs may spend in any 24 hours. Keep 15000 on
        Basic access, set 2880 on Explorer access, and 0 for no limit.
      type: integer
      minimum: 0
      maximum: 1000000000
      default: 15000
      always_show: true
      group: quota
      order: 14
    entity_interval:
      title: Entity interval
      description: >-
        The least time between polls of campaigns, ad groups, ads and the like, in s, m, h or d. 0 is every
        sync. The connection's schedule sets the pace.
      type: string
      default: 5m
      examples: [5m, 1h]
      group: quota
      order: 15
    report_interval:
      title: Report interval
      description: The least time between polls of reports and logs, in s, m, h or d. 0 is every sync.
      type: string
      default: 1h
      examples: [1h, 6h]
      group: quota
      order: 16
    reread_interval:
      title: Re-read interval
      description: >-
        The least time between reads of accounts, labels, conversion actions and the like, in s, m, h or d. 0 is
        every sync.
      type: string
      default: 1d
      examples: [1d, 12h]
      group: quota
      order: 17
    shard:
      title: Shard
      description: >-
        Spread the accounts over several connections: 2/8 reads the second of 8 stable slices, on 1/8
        of the budget.
      type: string
      examples: ["2/8"]
      group: quota
      order: 18
    omitted_as_null:
      title: Omitted fields as null
      description: Send null, not 0, false or empty text, for every field that Google leaves out.
      type: boolean
      default: false
      group: advanced
      order: 19
    api_version:
      title: API version
      description: >-
        The version of the Google Ads API. v25 and v26 are tested. When Google ends one, the next is used.
      type: string
      default: v25
      examples: [v25, v26]
      group: advanced
      order: 20
    num_workers:
      title: Parallel requests
      description: How many accounts are read at once. Each holds about one page of rows in memory.
      type: integer
      minimum: 1
      maximum: 64
      default: 16
      group: advanced
      order: 21
    request_timeout_ms:
      title: Request time-out (ms)
      description: How long a request may stall before it is tried again, over fewer days if it has a range.
      type: integer
      minimum: 1
      maximum: 3600000
      default: 300000
      group: advanced
      order: 22
    max_retries:
      title: Retries
      description: How often a request that failed with a transient error is tried again.
      type: integer
      minimum: 0
      maximum: 20
      default: 3
      group: advanced
      order: 23
    retry_backoff_ms:
      title: First back-off (ms)
      description: The wait before the first retry. It doubles each time, with jitter, up to a minute.
      type: integer
      minimum: 0
      maximum: 60000
      default: 1000
      group: advanced
      order: 24
    state_limit_mb:
      title: State limit (MB)
      description: >-
        The size limit of this connection's saved state. Airbyte copies the state into its own database at every sync.
      type: number
      minimum: 0.01
      maximum: 9
      default: 5
      group: state
      order: 25
    ledger_store:
      title: Ledger store
      description: >-
        A bucket or a persistent folder, for this connection alone, that records the keys and hashes of sent rows.
        With one, reports of any size stay exact, whatever
        state is lost, and state stays small.
      type: string
      examples: ["gs://bucket/google-ads", "s3://bucket/google-ads", /var/lib/google-ads]
      group: state
      order: 26
    ledger_store_credentials:
      title: Ledger store credentials
      description: >-
        For s3://, JSON with access_key_id, secret_access_key and region, and optionally session_token and endpoint.
        For gs://, a service account's key file; the default is the source's own.
      type: string
      multiline: true
      airbyte_secret: true
      group: state
      order: 27
    oversize_reports:
      title: Reports past the state limit
      description: >-
        What a stream does when it cannot stay exact without a ledger store: stop, or go on so that only the rows with
        the greatest revision of their account and day count.
      type: string
      enum: [stop, revisions]
      default: stop
      group: state
      order: 28
    resync:
      title: Days to read again
      description: Each entry reads its days again and sends them whole, once for each name, within the budget.
      type: array
      maxItems: 200
      default: []
      group: state
      order: 29
      items:
        type: object
        required: [name, start_date, end_date]
        properties:
          name: { title: Name, description: A new name runs it again., type: string, examples: [march], order: 0 }
          start_date: { title: First day, description: YYYY-MM-DD, type: string, format: date, order: 1 }
          end_date: { title: Last day, description: YYYY-MM-DD, type: string, format: date, order: 2 }
          customer_id:
            title: Accounts
            description: One id, or several with commas. The default is all.
            type: string
            order: 3
          streams:
            title: Streams
            description: Names or patterns. The default is every report and log.
            type: array
            items: { type: string }
            order: 4
    extra_fields:
      title: Extra fields
      description: More attributes or metrics for built-in streams. Past days are read again to fill the new columns.
      type: array
      maxItems: 200
      default: []
      group: data
      order: 30
      items:
        type: object
        required: [stream, fields]
        properties:
          stream: { title: Stream, description: A built-in stream., type: string, examples: [campaign_performance], order: 0 }
          fields:
            title: Fields
            description: GAQL names that do not split the stream's rows.
            type: array
            items: { type: string }
            examples: [[metrics.engagements]]
            order: 1

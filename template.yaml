AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Perks - free time, points and coupons, given exactly once. See docs/deploying.md.

Parameters:
  TimeZone:
    Type: String
    Description: The business time zone, such as Asia/Seoul. Days, months and bare dates are read in it.
    AllowedPattern: "^(UTC|[A-Z][A-Za-z_]+(/[A-Za-z0-9_+-]+){1,2})$"
  AlarmEmail:
    Type: String
    Default: ""
    Description: Subscribed to the alarm topic, if given.
  Architecture:
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]

  MinCapacity:
    Type: Number
    Default: 0
    MinValue: 0
    Description: Of the new database, in ACU. At 0 it pauses when idle, and takes 15 to 30 s to wake.
  MaxCapacity:
    Type: Number
    Default: 8
    MinValue: 2
  EngineVersion:
    Type: String
    Default: "17.7"
    Description: Of Aurora PostgreSQL, for the new database. It is not used with a snapshot.
  SnapshotIdentifier:
    Type: String
    Default: ""
    Description: Restores the new database from this snapshot. Never change it afterwards.
  PrivateEndpoints:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Reach SQS and Scheduler through paid interface endpoints instead of free IPv6.

  DatabaseHost:
    Type: String
    Default: ""
    Description: Your own PostgreSQL 15 or later. Leave it empty for a new, private Aurora Serverless v2. Setting it later deletes that, with a final snapshot.
  DatabasePort:
    Type: Number
    Default: 5432
  DatabaseName:
    Type: String
    Default: perks
    AllowedPattern: "^[A-Za-z_][A-Za-z0-9_-]*$"
    Description: For a new database, letters and digits only, and it cannot be changed afterwards.
  SubnetIds:
    Type: CommaDelimitedList
    Default: ""
    Description: With your own database, subnets that reach it and AWS's APIs. Empty for no VPC.
  SecurityGroupIds:
    Type: CommaDelimitedList
    Default: ""
  AdminSecretArn:
    Type: String
    Default: ""
    Description: With your own database, the secret of the role that owns the schema.
  AppSecretArn:
    Type: String
    Default: ""
    Description: With your own database, the secret of the role perks_app.
  DatabaseResourceId:
    Type: String
    Default: ""
    Description: Instead of the two secrets, your database's resource id, for IAM login as perks_admin and perks_app.

  ConsumerConcurrency:
    Type: Number
    Default: 2
    MinValue: 2
    MaxValue: 50
    Description: How many chunks of a campaign are granted at once. Each takes a connection.
  ApiConcurrency:
    Type: Number
    Default: 0
    MinValue: 0
    Description: Reserved concurrency for each API function. 0 reserves none, which a new account needs.
  ApiRateLimit:
    Type: Number
    Default: 500
    MinValue: 1
    Description: Requests a second on each of the backend's and the app's routes.

  JwtIssuer:
    Type: String
    Default: ""
    Description: The issuer of your app's tokens. Without one, /v1/me always answers 401.
  JwtAudience:
    Type: CommaDelimitedList
    Default: ""
  UserClaim:
    Type: String
    Default: sub
    Description: The claim that holds the user's id.
  AllowedOrigins:
    Type: CommaDelimitedList
    Default: ""
    Description: Web origins that may call /v1/me.

  StripeWebhookSecret:
    Type: String
    Default: ""
    NoEcho: true
    Description: The signing secret of your Stripe webhook endpoint. Without it, Stripe's webhooks are refused.
  StripeKeySecretArn:
    Type: String
    Default: ""
    Description: A secret that holds a Stripe API key, as plain text. Without it, no Stripe charge is moved.
  RevenueCatWebhookSecret:
    Type: String
    Default: ""
    NoEcho: true
    Description: The whole Authorization header that RevenueCat sends. Without it, its webhooks are refused.
  RevenueCatKeySecretArn:
    Type: String
    Default: ""
    Description: A secret that holds a RevenueCat v1 secret key, as plain text. Without it, no store's charge is moved.

Rules:
  OwnDatabaseNeedsALogin:
    RuleCondition: !Not [!Equals [!Ref DatabaseHost, ""]]
    Assertions:
      - AssertDescription: Give AdminSecretArn and AppSecretArn, or else DatabaseResourceId.
        Assert: !Or
          - !And [!Not [!Equals [!Ref AdminSecretArn, ""]], !Not [!Equals [!Ref AppSecretArn, ""]]]
          - !And [!Not [!Equals [!Ref DatabaseResourceId, ""]], !Equals [!Ref AppSecretArn, ""]]
  IssuerNeedsAnAudience:
    RuleCondition: !Not [!Equals [!Ref JwtIssuer, ""]]
    Assertions:
      - AssertDescription: Give JwtAudience with JwtIssuer.
        Assert: !Not [!Contains [!Ref JwtAudience, ""]]

Conditions:
  NewDatabase: !Equals [!Ref DatabaseHost, ""]
  FromSnapshot: !Not [!Equals [!Ref SnapshotIdentifier, ""]]
  CanPause: !Equals [!Ref MinCapacity, "0"]
  OwnSubnets: !Not [!Equals [!Join ["", !Ref SubnetIds], ""]]
  UseSecrets: !And [!Not [!Condition NewDatabase], !Not [!Equals [!Ref AppSecretArn, ""]]]
  UseEndpoints: !And [!Condition NewDatabase, !Equals [!Ref PrivateEndpoints, "true"]]
  UseIpv6: !And [!Condition NewDatabase, !Equals [!Ref PrivateEndpoints, "false"]]
  ReserveApi: !Not [!Equals [!Ref ApiConcurrency, "0"]]
  HasIssuer: !Not [!Equals [!Ref JwtIssuer, ""]]
  HasOrigins: !Not [!Equals [!Join ["", !Ref AllowedOrigins], ""]]
  HasStripeKey: !Not [!Equals [!Ref StripeKeySecretArn, ""]]
  HasRevenueCatKey: !Not [!Equals [!Ref RevenueCatKeySecretArn, ""]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]

Globals:
  Function:
    # One folder for all, so that dependencies are compiled once.
    CodeUri: .
    Handler: bootstrap
    Runtime: provided.al2023
    Architectures: [!Ref Architecture]
    MemorySize: 512
    Timeout: 28
    LoggingConfig:
      LogFormat: JSON
      LogGroup: !Ref Logs
    VpcConfig: !If
      - NewDatabase
      - SubnetIds: [!Ref SubnetA, !Ref SubnetB]
        SecurityGroupIds: [!Ref FunctionSecurityGroup]
        Ipv6AllowedForDualStack: true
      - !If
        - OwnSubnets
        - SubnetIds: !Ref SubnetIds
          SecurityGroupIds: !Ref SecurityGroupIds
        - !Ref AWS::NoValue
    Environment:
      Variables:
        AWS_EC2_METADATA_DISABLED: "true"
        AWS_USE_DUALSTACK_ENDPOINT: !If [UseIpv6, "true", "false"]
        # Declared so that `sam local` can point it at a stand-in.
        PERKS_ENDPOINT_URL: ""
        PERKS_DATABASE_URL: !Sub
          - postgresql://perks_app@${Host}:${DatabasePort}/${DatabaseName}
          - Host: !If [NewDatabase, !GetAtt Database.Endpoint.Address, !Ref DatabaseHost]
        PERKS_DATABASE_LOGIN: !If [UseSecrets, !Ref AppSecretArn, iam]
        PERKS_QUEUE_URL_PREFIX: !Sub https://sqs.${AWS::Region}.${AWS::URLSuffix}/${AWS::AccountId}/${AWS::StackName}-
        PERKS_FUNCTION_ARN_PREFIX: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-
        PERKS_SCHEDULE_GROUP: !Ref ScheduleGroup
        PERKS_SCHEDULE_ROLE_ARN: !GetAtt ScheduleRole.Arn
        PERKS_DEAD_LETTER_ARN: !GetAtt DeadLetters.Arn
        PERKS_USER_CLAIM: !If [HasIssuer, !Ref UserClaim, ""]

Resources:
  # ---- API ----
  # Written out, because SAM's own API resource cannot make an authorizer optional. It comes
  # first, because `sam local start-api` decides how to read routes by the first resource that it meets.
  # Integrations spell out the function's ARN, because it cannot follow `.Arn` there.

  Api:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: !Ref AWS::StackName
      ProtocolType: HTTP
      CorsConfiguration: !If
        - HasOrigins
        - AllowOrigins: !Ref AllowedOrigins
          AllowMethods: [GET, POST]
          AllowHeaders: [authorization, content-type, idempotency-key]
          ExposeHeaders: [retry-after, idempotent-replayed]
          MaxAge: 3600
        - !Ref AWS::NoValue

  Stage:
    Type: AWS::ApiGatewayV2::Stage
    DependsOn: [AdminRoute, ConsoleRoute, RedeemRoute, MyRedeemRoute]
    Properties:
      ApiId: !Ref Api
      StageName: $default
      AutoDeploy: true
      DefaultRouteSettings: {ThrottlingRateLimit: !Ref ApiRateLimit, ThrottlingBurstLimit: 100}
      RouteSettings:
        POST /v1/users/{id}/coupons/redeem: {ThrottlingRateLimit: 200, ThrottlingBurstLimit: 50}
        POST /v1/me/coupons/redeem: {ThrottlingRateLimit: 200, ThrottlingBurstLimit: 50}
        ANY /console/{proxy+}: {ThrottlingRateLimit: 50, ThrottlingBurstLimit: 30}
        ANY /v1/admin/{proxy+}: {ThrottlingRateLimit: 50, ThrottlingBurstLimit: 20}

  UserTokens:
    Type: AWS::ApiGatewayV2::Authorizer
    Condition: HasIssuer
    Properties:
      ApiId: !Ref Api
      Name: user-tokens
      AuthorizerType: JWT
      IdentitySource: [$request.header.Authorization]
      JwtConfiguration: {Issuer: !Ref JwtIssuer, Audience: !Ref JwtAudience}

  AppApiIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AppApi}
      PayloadFormatVersion: "2.0"

  AppApiPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref AppApi
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  AdminApiIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AdminApi}
      PayloadFormatVersion: "2.0"

  AdminApiPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref AdminApi
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  HealthRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: GET /health
      Target: !Sub integrations/${AppApiIntegration}

  OpenApiRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: GET /openapi.json
      Target: !Sub integrations/${AppApiIntegration}

  # The gateway allows one variable name at each level of a path, so every route here says {id}.
  UserRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /v1/users/{id}
      Target: !Sub integrations/${AppApiIntegration}

  UserDetailsRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /v1/users/{id}/{proxy+}
      Target: !Sub integrations/${AppApiIntegration}

  PaymentsRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /v1/payments/{proxy+}
      Target: !Sub integrations/${AppApiIntegration}

  SubscriptionsRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /v1/subscriptions/{proxy+}
      Target: !Sub integrations/${AppApiIntegration}

  DeferralsRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /v1/deferrals/{proxy+}
      Target: !Sub integrations/${AppApiIntegration}

  EventsRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: GET /v1/events
      Target: !Sub integrations/${AppApiIntegration}

  HooksRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: POST /v1/hooks/{proxy+}
      Target: !Sub integrations/${AppApiIntegration}

  MeRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: GET /v1/me/{proxy+}
      Target: !Sub integrations/${AppApiIntegration}
      AuthorizationType: !If [HasIssuer, JWT, NONE]
      AuthorizerId: !If [HasIssuer, !Ref UserTokens, !Ref AWS::NoValue]

  AdminRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /v1/admin/{proxy+}
      Target: !Sub integrations/${AdminApiIntegration}

  CouponRedeemIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${CouponRedeem}
      PayloadFormatVersion: "2.0"

  CouponRedeemPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref CouponRedeem
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  RedeemRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: POST /v1/users/{id}/coupons/redeem
      Target: !Sub integrations/${CouponRedeemIntegration}

  MyRedeemRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: POST /v1/me/coupons/redeem
      Target: !Sub integrations/${CouponRedeemIntegration}
      AuthorizationType: !If [HasIssuer, JWT, NONE]
      AuthorizerId: !If [HasIssuer, !Ref UserTokens, !Ref AWS::NoValue]

  ConsoleHomeRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /console
      Target: !Sub integrations/${AdminApiIntegration}

  ConsoleRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /console/{proxy+}
      Target: !Sub integrations/${AdminApiIntegration}

  # ---- Functions ----
  # Lambda deactivates a VPC function after 14 idle days, and its next call then fails. So each has
  # a weekly StayActive event, which it answers without waking the database. OmitName keeps
  # SAM from giving it a name that a second stack would want too.
  # Mappings are written out, because SAM's own SQS event would let a function read every queue.

  Schema:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: schema}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-schema
      Timeout: 600
      Environment:
        Variables:
          PERKS_TIME_ZONE: !Ref TimeZone
          PERKS_DATABASE_URL: !Sub
            - postgresql://perks_admin@${Host}:${DatabasePort}/${DatabaseName}
            - Host: !If [NewDatabase, !GetAtt Database.Endpoint.Address, !Ref DatabaseHost]
          PERKS_DATABASE_LOGIN: !If [UseSecrets, !Ref AdminSecretArn, iam]
      Policies:
        - Statement:
            - !If
              - UseSecrets
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Ref AdminSecretArn
              - Effect: Allow
                Action: rds-db:connect
                Resource: !Sub
                  - arn:${AWS::Partition}:rds-db:${AWS::Region}:${AWS::AccountId}:dbuser:${Id}/perks_admin
                  - Id: !If [NewDatabase, !GetAtt Database.DBClusterResourceId, !Ref DatabaseResourceId]
      Events:
        StayActive:
          Type: ScheduleV2
          Properties: {OmitName: true, ScheduleExpression: rate(7 days), Input: '{"do": "nothing"}'}

  Migration:
    Type: AWS::CloudFormation::CustomResource
    DependsOn: SweepHeartbeatMetric
    Properties:
      ServiceToken: !GetAtt Schema.Arn
      # Even a function that cannot answer holds the stack for this long, and not for an hour.
      ServiceTimeout: 660
      # A change to any of these runs the function again. A test keeps the version in step with migrations/.
      SchemaVersion: 17
      TimeZone: !Ref TimeZone
      StripeKey: !Ref StripeKeySecretArn
      RevenueCatKey: !Ref RevenueCatKeySecretArn
      # These are named only so that they are there first, and are deleted last.
      Needs: !If [NewDatabase, [!Ref DatabaseWriter, !Ref S3Endpoint, !Ref SubnetARoutes, !Ref SubnetBRoutes], [!Ref DatabaseHost, !Ref DatabaseName]]

  AppApi:
    Type: AWS::Serverless::Function
    DependsOn: Migration
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: app-api}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-app-api
      ReservedConcurrentExecutions: !If [ReserveApi, !Ref ApiConcurrency, !Ref AWS::NoValue]
      Environment:
        Variables:
          PERKS_STRIPE_WEBHOOK_SECRET: !Ref StripeWebhookSecret
          PERKS_REVENUECAT_WEBHOOK_SECRET: !Ref RevenueCatWebhookSecret
      Policies: [!Ref MayLogIn, !Ref MayAnnounceEvents, !Ref MayAskForDeferrals]
      Events:
        StayActive:
          Type: ScheduleV2
          Properties:
            OmitName: true
            ScheduleExpression: rate(7 days)
            Input: '{"version": "2.0", "rawPath": "/health", "requestContext": {"timeEpoch": 0, "http": {"method": "GET"}}}'

  CouponRedeem:
    Type: AWS::Serverless::Function
    DependsOn: Migration
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: coupon-redeem}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-coupon-redeem
      ReservedConcurrentExecutions: !If [ReserveApi, !Ref ApiConcurrency, !Ref AWS::NoValue]
      Policies: [!Ref MayLogIn, !Ref MayAnnounceEvents, !Ref MayAskForDeferrals]
      Events:
        StayActive:
          Type: ScheduleV2
          Properties:
            OmitName: true
            ScheduleExpression: rate(7 days)
            Input: '{"version": "2.0", "rawPath": "/health", "requestContext": {"timeEpoch": 0, "http": {"method": "GET"}}}'

  AdminApi:
    Type: AWS::Serverless::Function
    DependsOn: Migration
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: admin-api}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-admin-api
      MemorySize: 1024
      ReservedConcurrentExecutions: !If [ReserveApi, !Ref ApiConcurrency, !Ref AWS::NoValue]
      Policies:
        - !Ref MayLogIn
        - !Ref MayAnnounceEvents
        - !Ref MaySchedule
        - Statement:
            - Effect: Allow
              Action: sqs:SendMessage
              Resource: [!GetAtt GrantProducerQueue.Arn, !GetAtt ExpirySweepQueue.Arn, !GetAtt LedgerMigrationQueue.Arn]
      Events:
        StayActive:
          Type: ScheduleV2
          Properties:
            OmitName: true
            ScheduleExpression: rate(7 days)
            Input: '{"version": "2.0", "rawPath": "/health", "requestContext": {"timeEpoch": 0, "http": {"method": "GET"}}}'

  GrantProducer:
    Type: AWS::Serverless::Function
    DependsOn: Migration
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: grant-producer}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-grant-producer
      Timeout: 900
      Policies:
        - !Ref MayLogIn
        - !Ref MayAnnounceEvents
        - !Ref MayAskForDeferrals
        - !Ref MaySchedule
        - Statement:
            - Effect: Allow
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
              Resource: !GetAtt GrantProducerQueue.Arn
            - Effect: Allow
              Action: sqs:SendMessage
              Resource: [!GetAtt GrantProducerQueue.Arn, !GetAtt GrantConsumerQueue.Arn]
      EventInvokeConfig:
        DestinationConfig:
          OnFailure: {Type: SQS, Destination: !GetAtt DeadLetters.Arn}
      Events:
        StayActive:
          Type: ScheduleV2
          Properties: {OmitName: true, ScheduleExpression: rate(7 days), Input: '{"Records": []}'}

  GrantProducerMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref GrantProducer
      EventSourceArn: !GetAtt GrantProducerQueue.Arn
      # One at a time, so that no campaign waits behind another's freeze.
      BatchSize: 1
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: 5}

  GrantConsumer:
    Type: AWS::Serverless::Function
    DependsOn: Migration
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: grant-consumer}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-grant-consumer
      Timeout: 60
      Policies:
        - !Ref MayLogIn
        - !Ref MayAnnounceEvents
        - !Ref MayAskForDeferrals
        - Statement:
            - Effect: Allow
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
              Resource: !GetAtt GrantConsumerQueue.Arn
            - Effect: Allow
              Action: sqs:SendMessage
              Resource: [!GetAtt GrantConsumerQueue.Arn]
      Events:
        StayActive:
          Type: ScheduleV2
          Properties: {OmitName: true, ScheduleExpression: rate(7 days), Input: '{"Records": []}'}

  GrantConsumerMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref GrantConsumer
      EventSourceArn: !GetAtt GrantConsumerQueue.Arn
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: !Ref ConsumerConcurrency}

  ExpirySweep:
    Type: AWS::Serverless::Function
    DependsOn: Migration
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: expiry-sweep}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-expiry-sweep
      Timeout: 900
      # Its chains of messages are bounded by the job itself, and must not be cut short.
      RecursiveLoop: Allow
      Policies:
        - !Ref MayLogIn
        - !Ref MayAnnounceEvents
        - !Ref MaySchedule
        - Statement:
            - Effect: Allow
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
              Resource: !GetAtt ExpirySweepQueue.Arn
            - Effect: Allow
              Action: sqs:SendMessage
              # Its daily look also restarts any job that lost its schedule.
              Resource: [!GetAtt ExpirySweepQueue.Arn, !GetAtt LedgerMigrationQueue.Arn, !GetAtt GrantProducerQueue.Arn, !GetAtt CourierQueue.Arn]
      EventInvokeConfig:
        DestinationConfig:
          OnFailure: {Type: SQS, Destination: !GetAtt DeadLetters.Arn}
      Events:
        Daily:
          Type: ScheduleV2
          Properties:
            OmitName: true
            ScheduleExpression: cron(0 4 * * ? *)
            ScheduleExpressionTimezone: !Ref TimeZone
            Input: '{"do": "daily"}'

  ExpirySweepMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref ExpirySweep
      EventSourceArn: !GetAtt ExpirySweepQueue.Arn
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: !Ref ConsumerConcurrency}

  LedgerMigration:
    Type: AWS::Serverless::Function
    DependsOn: Migration
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: ledger-migration}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-ledger-migration
      Timeout: 900
      # Its chains of messages are bounded by the job itself, and must not be cut short.
      RecursiveLoop: Allow
      Policies:
        - !Ref MayLogIn
        - !Ref MayAnnounceEvents
        - !Ref MaySchedule
        - Statement:
            - Effect: Allow
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
              Resource: !GetAtt LedgerMigrationQueue.Arn
            - Effect: Allow
              Action: sqs:SendMessage
              Resource: [!GetAtt LedgerMigrationQueue.Arn]
      EventInvokeConfig:
        DestinationConfig:
          OnFailure: {Type: SQS, Destination: !GetAtt DeadLetters.Arn}
      Events:
        StayActive:
          Type: ScheduleV2
          Properties: {OmitName: true, ScheduleExpression: rate(7 days), Input: '{"Records": []}'}

  LedgerMigrationMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref LedgerMigration
      EventSourceArn: !GetAtt LedgerMigrationQueue.Arn
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: !Ref ConsumerConcurrency}

  EventRelay:
    Type: AWS::Serverless::Function
    DependsOn: Migration
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: event-relay}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-event-relay
      Timeout: 120
      # Each of the courier's reports brings the next batch, until every endpoint has caught up.
      RecursiveLoop: Allow
      Policies:
        - !Ref MayLogIn
        - !Ref MayAnnounceEvents
        - Statement:
            - Effect: Allow
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
              Resource: !GetAtt EventRelayQueue.Arn
            - Effect: Allow
              Action: sqs:SendMessage
              Resource: !GetAtt CourierQueue.Arn
      Events:
        StayActive:
          Type: ScheduleV2
          Properties: {OmitName: true, ScheduleExpression: rate(7 days), Input: '{"Records": []}'}

  EventRelayMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref EventRelay
      EventSourceArn: !GetAtt EventRelayQueue.Arn
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: 5}

  # The VPC has no IPv4 way out, so this one function is outside it. It alone can read the providers'
  # keys, and it cannot reach the database.
  Courier:
    Type: AWS::Serverless::Function
    IgnoreGlobals: [VpcConfig, Environment]
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: courier}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-courier
      MemorySize: 256
      Timeout: 150
      # Each of its reports brings the next round or batch, until nothing is owed.
      RecursiveLoop: Allow
      Environment:
        Variables:
          AWS_EC2_METADATA_DISABLED: "true"
          PERKS_QUEUE_URL_PREFIX: !Sub https://sqs.${AWS::Region}.${AWS::URLSuffix}/${AWS::AccountId}/${AWS::StackName}-
          PERKS_STRIPE_KEY_SECRET: !Ref StripeKeySecretArn
          PERKS_REVENUECAT_KEY_SECRET: !Ref RevenueCatKeySecretArn
          # Declared so that `sam local` can point them at stand-ins.
          PERKS_ENDPOINT_URL: ""
          PERKS_STRIPE_URL: ""
          PERKS_REVENUECAT_URL: ""
      Policies:
        - Statement:
            - Effect: Allow
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
              Resource: !GetAtt CourierQueue.Arn
            - Effect: Allow
              Action: sqs:SendMessage
              Resource: [!GetAtt ExpirySweepQueue.Arn, !GetAtt EventRelayQueue.Arn]
            - !If
              - HasStripeKey
              - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref StripeKeySecretArn}
              - !Ref AWS::NoValue
            - !If
              - HasRevenueCatKey
              - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref RevenueCatKeySecretArn}
              - !Ref AWS::NoValue

  CourierMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref Courier
      EventSourceArn: !GetAtt CourierQueue.Arn
      BatchSize: 1

  # ---- Permissions that functions share ----

  MayLogIn:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - !If
            - UseSecrets
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: !Ref AppSecretArn
            - Effect: Allow
              Action: rds-db:connect
              Resource: !Sub
                - arn:${AWS::Partition}:rds-db:${AWS::Region}:${AWS::AccountId}:dbuser:${Id}/perks_app
                - Id: !If [NewDatabase, !GetAtt Database.DBClusterResourceId, !Ref DatabaseResourceId]

  MayAnnounceEvents:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: !GetAtt EventRelayQueue.Arn

  # For a gift or a webhook that comes too near a charge to wait for the daily run.
  MayAskForDeferrals:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: !GetAtt ExpirySweepQueue.Arn

  MaySchedule:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: scheduler:CreateSchedule
            Resource: !Sub arn:${AWS::Partition}:scheduler:${AWS::Region}:${AWS::AccountId}:schedule/${ScheduleGroup}/*
          - Effect: Allow
            Action: iam:PassRole
            Resource: !GetAtt ScheduleRole.Arn
            Condition:
              StringEquals: {iam:PassedToService: scheduler.amazonaws.com}

  # ---- Queues and schedules ----
  # A queue is named for its function, and hides a message for six of that function's timeouts.

  GrantProducerQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-grant-producer
      VisibilityTimeout: 5400
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 5}

  GrantConsumerQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-grant-consumer
      VisibilityTimeout: 360
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 5}

  ExpirySweepQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-expiry-sweep
      VisibilityTimeout: 5400
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 5}

  LedgerMigrationQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-ledger-migration
      VisibilityTimeout: 5400
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 5}

  EventRelayQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-event-relay
      VisibilityTimeout: 720
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 5}

  # FIFO, so that each provider and endpoint has one call at a time. A message that fails expires here before it
  # could be delivered again, and is replaced by a new one.
  CourierQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-courier.fifo
      FifoQueue: true
      ContentBasedDeduplication: true
      VisibilityTimeout: 900
      MessageRetentionPeriod: 300
      MaximumMessageSize: 1048576

  DeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

  # Deleting the group deletes the schedules that the functions made in it.
  ScheduleGroup:
    Type: AWS::Scheduler::ScheduleGroup
    Properties:
      Name: !Ref AWS::StackName

  ScheduleRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: {Service: scheduler.amazonaws.com}
            Condition:
              StringEquals:
                aws:SourceAccount: !Ref AWS::AccountId
                aws:SourceArn: !GetAtt ScheduleGroup.Arn
      Policies:
        - PolicyName: advance-jobs
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource:
                  - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-grant-producer
                  - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-ledger-migration
                  - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-expiry-sweep
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt DeadLetters.Arn

  # ---- A new database, and a private network for it ----

  Database:
    Type: AWS::RDS::DBCluster
    Condition: NewDatabase
    DeletionPolicy: Snapshot
    UpdateReplacePolicy: Snapshot
    Properties:
      # With a fixed name, a change that would put an empty cluster in its place fails instead.
      DBClusterIdentifier: !Ref AWS::StackName
      Engine: aurora-postgresql
      # A snapshot brings its own version, which automatic minor upgrades may have moved past this one.
      EngineVersion: !If [FromSnapshot, !Ref AWS::NoValue, !Ref EngineVersion]
      SnapshotIdentifier: !If [FromSnapshot, !Ref SnapshotIdentifier, !Ref AWS::NoValue]
      DatabaseName: !If [FromSnapshot, !Ref AWS::NoValue, !Ref DatabaseName]
      MasterUsername: !If [FromSnapshot, !Ref AWS::NoValue, perks_admin]
      MasterUserAuthenticationType: !If [FromSnapshot, !Ref AWS::NoValue, iam-db-auth]
      StorageEncrypted: !If [FromSnapshot, !Ref AWS::NoValue, true]
      EnableIAMDatabaseAuthentication: true
      Port: !Ref DatabasePort
      BackupRetentionPeriod: 14
      DeleteAutomatedBackups: false
      DBSubnetGroupName: !Ref DatabaseSubnets
      VpcSecurityGroupIds: [!Ref ServiceSecurityGroup]
      ServerlessV2ScalingConfiguration:
        MinCapacity: !Ref MinCapacity
        MaxCapacity: !Ref MaxCapacity
        SecondsUntilAutoPause: !If [CanPause, 300, !Ref AWS::NoValue]

  # It holds no data: that is in the cluster.
  DatabaseWriter:
    Type: AWS::RDS::DBInstance
    Condition: NewDatabase
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      Engine: aurora-postgresql
      DBClusterIdentifier: !Ref Database
      DBInstanceClass: db.serverless
      PubliclyAccessible: false

  DatabaseSubnets:
    Type: AWS::RDS::DBSubnetGroup
    Condition: NewDatabase
    Properties:
      DBSubnetGroupDescription: Perks
      SubnetIds: [!Ref SubnetA, !Ref SubnetB]

  Vpc:
    Type: AWS::EC2::VPC
    Condition: NewDatabase
    Properties: {CidrBlock: 10.90.0.0/16, EnableDnsSupport: true, EnableDnsHostnames: true}

  VpcIpv6:
    Type: AWS::EC2::VPCCidrBlock
    Condition: NewDatabase
    Properties: {VpcId: !Ref Vpc, AmazonProvidedIpv6CidrBlock: true}

  SubnetA:
    Type: AWS::EC2::Subnet
    Condition: NewDatabase
    DependsOn: VpcIpv6
    Properties:
      VpcId: !Ref Vpc
      AvailabilityZone: !Select [0, !GetAZs ""]
      CidrBlock: 10.90.0.0/24
      Ipv6CidrBlock: !Select [0, !Cidr [!Select [0, !GetAtt Vpc.Ipv6CidrBlocks], 2, 64]]

  SubnetARoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: NewDatabase
    Properties: {SubnetId: !Ref SubnetA, RouteTableId: !Ref Routes}

  SubnetB:
    Type: AWS::EC2::Subnet
    Condition: NewDatabase
    DependsOn: VpcIpv6
    Properties:
      VpcId: !Ref Vpc
      AvailabilityZone: !Select [1, !GetAZs ""]
      CidrBlock: 10.90.1.0/24
      Ipv6CidrBlock: !Select [1, !Cidr [!Select [0, !GetAtt Vpc.Ipv6CidrBlocks], 2, 64]]

  SubnetBRoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: NewDatabase
    Properties: {SubnetId: !Ref SubnetB, RouteTableId: !Ref Routes}

  Routes:
    Type: AWS::EC2::RouteTable
    Condition: NewDatabase
    Properties: {VpcId: !Ref Vpc}

  # The free way out, in place of a NAT gateway. Nothing can come in through it.
  Egress:
    Type: AWS::EC2::EgressOnlyInternetGateway
    Condition: UseIpv6
    Properties: {VpcId: !Ref Vpc}

  EgressRoute:
    Type: AWS::EC2::Route
    Condition: UseIpv6
    Properties:
      RouteTableId: !Ref Routes
      DestinationIpv6CidrBlock: ::/0
      EgressOnlyInternetGatewayId: !Ref Egress

  # Free too. The schema function answers CloudFormation through S3, over IPv4.
  S3Endpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: NewDatabase
    Properties:
      VpcId: !Ref Vpc
      ServiceName: !Sub com.amazonaws.${AWS::Region}.s3
      RouteTableIds: [!Ref Routes]

  SqsEndpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: UseEndpoints
    Properties:
      VpcId: !Ref Vpc
      ServiceName: !Sub com.amazonaws.${AWS::Region}.sqs
      VpcEndpointType: Interface
      PrivateDnsEnabled: true
      SubnetIds: [!Ref SubnetA, !Ref SubnetB]
      SecurityGroupIds: [!Ref ServiceSecurityGroup]

  SchedulerEndpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: UseEndpoints
    Properties:
      VpcId: !Ref Vpc
      ServiceName: !Sub com.amazonaws.${AWS::Region}.scheduler
      VpcEndpointType: Interface
      PrivateDnsEnabled: true
      SubnetIds: [!Ref SubnetA, !Ref SubnetB]
      SecurityGroupIds: [!Ref ServiceSecurityGroup]

  FunctionSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Condition: NewDatabase
    Properties:
      GroupDescription: The functions of Perks
      VpcId: !Ref Vpc
      SecurityGroupEgress:
        - {IpProtocol: tcp, FromPort: !Ref DatabasePort, ToPort: !Ref DatabasePort, CidrIp: 10.90.0.0/16}
        - {IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIp: 0.0.0.0/0}
        - {IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIpv6: "::/0"}

  ServiceSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Condition: NewDatabase
    Properties:
      GroupDescription: The database and endpoints of Perks, open to its functions alone
      VpcId: !Ref Vpc
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: !Ref DatabasePort, ToPort: !Ref DatabasePort, SourceSecurityGroupId: !Ref FunctionSecurityGroup}
        - {IpProtocol: tcp, FromPort: 443, ToPort: 443, SourceSecurityGroupId: !Ref FunctionSecurityGroup}

  # ---- Logs, metrics and alarms ----
  # A metric counts the log lines that name it, so a function needs no call to CloudWatch.

  Logs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: 90

  Alarms:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties: {TopicArn: !Ref Alarms, Protocol: email, Endpoint: !Ref AlarmEmail}

  CampaignsLateMetric:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref Logs
      FilterPattern: '{ $.fields.metric = "CampaignsLate" }'
      MetricTransformations:
        - {MetricNamespace: !Sub "Perks/${AWS::StackName}", MetricName: CampaignsLate, MetricValue: "1"}

  CampaignsLateAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A campaign started over two minutes late. See docs/operating.md.
      Namespace: !Sub Perks/${AWS::StackName}
      MetricName: CampaignsLate
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  CampaignsEmptyMetric:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref Logs
      FilterPattern: '{ $.fields.metric = "CampaignsEmpty" }'
      MetricTransformations:
        - {MetricNamespace: !Sub "Perks/${AWS::StackName}", MetricName: CampaignsEmpty, MetricValue: "1"}

  CampaignsEmptyAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A campaign matched nobody. See docs/operating.md.
      Namespace: !Sub Perks/${AWS::StackName}
      MetricName: CampaignsEmpty
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  JobsStuckMetric:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref Logs
      FilterPattern: '{ $.fields.metric = "JobsStuck" }'
      MetricTransformations:
        - {MetricNamespace: !Sub "Perks/${AWS::StackName}", MetricName: JobsStuck, MetricValue: "1"}

  JobsStuckAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A job has stalled or has paused itself. See docs/operating.md.
      Namespace: !Sub Perks/${AWS::StackName}
      MetricName: JobsStuck
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  GrantsFailedMetric:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref Logs
      FilterPattern: '{ $.fields.metric = "GrantsFailed" }'
      MetricTransformations:
        - {MetricNamespace: !Sub "Perks/${AWS::StackName}", MetricName: GrantsFailed, MetricValue: "1"}

  GrantsFailedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A job failed for some users. See docs/operating.md.
      Namespace: !Sub Perks/${AWS::StackName}
      MetricName: GrantsFailed
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  BillingTroubleMetric:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref Logs
      FilterPattern: '{ $.fields.metric = "BillingTrouble" }'
      MetricTransformations:
        - {MetricNamespace: !Sub "Perks/${AWS::StackName}", MetricName: BillingTrouble, MetricValue: "1"}

  BillingTroubleAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A deferral was refused or is stuck, or a webhook could not be understood. See docs/operating.md.
      Namespace: !Sub Perks/${AWS::StackName}
      MetricName: BillingTrouble
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  WebhooksFailingMetric:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref Logs
      FilterPattern: '{ $.fields.metric = "WebhooksFailing" }'
      MetricTransformations:
        - {MetricNamespace: !Sub "Perks/${AWS::StackName}", MetricName: WebhooksFailing, MetricValue: "1"}

  WebhooksFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A webhook endpoint has been failing for ten minutes, or was stopped. See docs/operating.md.
      Namespace: !Sub Perks/${AWS::StackName}
      MetricName: WebhooksFailing
      Statistic: Sum
      # Over an hour, so that it stays on between hourly retries.
      Period: 300
      EvaluationPeriods: 14
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  ApiErrorsMetric:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref Logs
      FilterPattern: '{ $.fields.metric = "ApiErrors" }'
      MetricTransformations:
        - {MetricNamespace: !Sub "Perks/${AWS::StackName}", MetricName: ApiErrors, MetricValue: "1"}

  ApiErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A request met a fault. See docs/operating.md.
      Namespace: !Sub Perks/${AWS::StackName}
      MetricName: ApiErrors
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  SweepHeartbeatMetric:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref Logs
      FilterPattern: '{ $.fields.metric = "SweepHeartbeat" }'
      MetricTransformations:
        - {MetricNamespace: !Sub "Perks/${AWS::StackName}", MetricName: SweepHeartbeat, MetricValue: "1"}

  SweepMissedAlarm:
    Type: AWS::CloudWatch::Alarm
    # The migration logs the first heartbeat.
    DependsOn: Migration
    Properties:
      AlarmDescription: No sweep has finished for 26 hours. See docs/operating.md.
      Namespace: !Sub Perks/${AWS::StackName}
      MetricName: SweepHeartbeat
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 26
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      # An alarm starts as INSUFFICIENT_DATA without acting, and acts only if it comes back to that
      # state. So a new stack is quiet, and 26 hours without a heartbeat is not.
      TreatMissingData: missing
      AlarmActions: [!Ref Alarms]
      InsufficientDataActions: [!Ref Alarms]

  # Three periods, because a waking database answers 503 for half a minute.
  ApiFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The API has been answering 5xx for three minutes. See docs/operating.md.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref Api}]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A message or a schedule could not be handled. See docs/operating.md.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

Outputs:
  Url:
    Description: PERKS_URL
    Value: !GetAtt Api.ApiEndpoint
  AlarmTopic:
    Value: !Ref Alarms
  LogGroup:
    Value: !Ref Logs
  DeadLetterQueue:
    Value: !Ref DeadLetters

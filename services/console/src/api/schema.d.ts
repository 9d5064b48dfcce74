// Written by `make types` from the admin's OpenAPI document.
export interface paths {
    "/api/v1/alerts": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["list_alerts"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apply": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["apply"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["list_apps"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/comparison": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
            };
            cookie?: never;
        };
        get?: never;
        put: operations["put_comparison"];
        post?: never;
        delete: operations["delete_comparison"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/executors/{executor}/drain": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                executor: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["drain_executor"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/executors/{executor}/undrain": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                executor: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["undrain_executor"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/jobs/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        get: operations["get_job"];
        put: operations["put_job"];
        post?: never;
        delete: operations["delete_job"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/jobs/{name}/backfill": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["backfill_job"];
        delete: operations["stop_backfill"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/jobs/{name}/canary": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        get: operations["compare_canary"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/jobs/{name}/family": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        get: operations["get_family"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/jobs/{name}/gaps": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        get: operations["list_gaps"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/jobs/{name}/pause": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["pause_job"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/jobs/{name}/rename": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["rename_job"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/jobs/{name}/resume": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["resume_job"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/jobs/{name}/runs": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["run_job"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/jobs/{name}/tasks": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        get: operations["list_tasks"];
        put?: never;
        post: operations["change_tasks"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/jobs/{name}/tasks/{key}": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
                key: string;
            };
            cookie?: never;
        };
        get: operations["get_task"];
        put: operations["put_task"];
        post?: never;
        delete: operations["cancel_task"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/jobs/{name}/versions": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        get: operations["list_versions"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/jobs/{name}/versions/{revision}/restore": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
                revision: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["restore_version"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/jobs/{name}/why": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        get: operations["why_job"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/pause": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["pause_app"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/quotas": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
            };
            cookie?: never;
        };
        get: operations["get_app_quotas"];
        put: operations["put_app_quotas"];
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/resume": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["resume_app"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/apps/{app}/settings": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
            };
            cookie?: never;
        };
        get: operations["get_app_settings"];
        put: operations["put_app_settings"];
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/audit": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["list_audit"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/blackouts": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["list_blackouts"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/blackouts/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        get: operations["get_blackout"];
        put: operations["put_blackout"];
        post?: never;
        delete: operations["delete_blackout"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/calendars": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["list_calendars"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/calendars/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        get: operations["get_calendar"];
        put: operations["put_calendar"];
        post?: never;
        delete: operations["delete_calendar"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/channels": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["list_channels"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/channels/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        get: operations["get_channel"];
        put: operations["put_channel"];
        post?: never;
        delete: operations["delete_channel"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/channels/{name}/test": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["test_channel"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/channels/{name}/users": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        get: operations["list_channel_users"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/cluster": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["get_cluster"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/cluster/health": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["get_health"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/comparisons": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["list_comparisons"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/doctor": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["doctor"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/executors": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["list_executors"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/failing": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["list_failing"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/jobs": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["list_jobs"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/login": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["login_ways"];
        put?: never;
        post: operations["login"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/login/oidc": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["begin_oidc"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/logout": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["logout"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/me": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["me"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/me/password": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["change_password"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/plan": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["plan"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/pools": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["list_pools"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/pools/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        get: operations["get_pool"];
        put: operations["put_pool"];
        post?: never;
        delete: operations["delete_pool"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/preview": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["preview"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/runs": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["list_runs"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/runs/dismiss": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["dismiss_failures"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/runs/kill": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["kill_runs"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/runs/rerun": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["rerun_failures"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/runs/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        get: operations["get_run"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/runs/{id}/dismiss": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["dismiss_run"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/runs/{id}/kill": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["kill_run"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/runs/{id}/logs": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        get: operations["get_run_logs"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/runs/{id}/rerun": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["rerun_run"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/runs/{id}/resume": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["resume_run"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/runs/{id}/steps/{step}": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                step: string;
            };
            cookie?: never;
        };
        get: operations["get_step"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/runs/{id}/steps/{step}/approve": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                step: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["approve_step"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/runs/{id}/steps/{step}/items": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                step: string;
            };
            cookie?: never;
        };
        get: operations["list_items"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/runs/{id}/steps/{step}/mark-succeeded": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                step: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["mark_step_succeeded"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/runs/{id}/steps/{step}/reject": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                step: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post: operations["reject_step"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/runs/{id}/why": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        get: operations["why_run"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/stats": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["get_stats"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/tokens": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["list_tokens"];
        put?: never;
        post: operations["create_token"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/tokens/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        delete: operations["revoke_token"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/upcoming": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["list_upcoming"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/users": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get: operations["list_users"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/v1/users/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        get: operations["get_user"];
        put: operations["put_user"];
        post?: never;
        delete: operations["delete_user"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
}
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        Action: {
            at: components["schemas"]["Timestamp"];
            by: string;
            kind: components["schemas"]["ActionKind"];
            note?: string;
            step?: string | null;
        };
        ActionKind: "resume" | "approve" | "reject" | "mark_succeeded";
        AdminHealth: {
            clock_ahead_ms: number;
            host: string;
            id: string;
            is_online: boolean;
            last_seen: components["schemas"]["Timestamp"];
            version: string;
        };
        AlertKind: "failed" | "skipped" | "waiting" | "approval" | "running_long" | "no_success" | "calendar_ending" | "withdrawn" | "too_few_executors" | "over_share" | "test";
        App: {
            executors_online: number;
            jobs: number;
            name: string;
            paused: boolean;
            quotas: components["schemas"]["Quotas"];
            usage: components["schemas"]["Usage"];
            warnings?: string[];
        };
        AppSettings: {
            alerts?: string[];
            min_executors?: number;
        };
        AppSettingsView: {
            alerts?: string[];
            min_executors?: number;
        } & {
            revision: number;
        };
        Applied: {
            change: components["schemas"]["Change"];
            job: components["schemas"]["JobKey"];
            revision: number;
            warnings?: string[];
        };
        ApplyRequest: {
            blackouts?: {
                [key: string]: components["schemas"]["Blackout"];
            };
            calendars?: {
                [key: string]: components["schemas"]["Calendar"];
            };
            jobs: components["schemas"]["Job"][];
            pools?: {
                [key: string]: components["schemas"]["Pool"];
            };
            prune?: string[];
        };
        Attempt: {
            ended_at?: components["schemas"]["Timestamp"] | null;
            executor: string;
            fencing_token: number;
            instance: string;
            item?: number | null;
            lost_at?: components["schemas"]["Timestamp"] | null;
            message: string;
            number: number;
            progress?: components["schemas"]["Progress"] | null;
            reason?: components["schemas"]["Reason"] | null;
            revision: number;
            routing: components["schemas"]["Routing"];
            shard: number;
            started_at: components["schemas"]["Timestamp"];
            status: components["schemas"]["Status"];
        };
        AttemptFigures: {
            attempts: number;
            failed: number;
            median_ms?: number | null;
            p95_ms?: number | null;
        };
        AuditEntry: {
            action: string;
            app?: string | null;
            at: components["schemas"]["Timestamp"];
            by: string;
            differences: components["schemas"]["Difference"][];
            run_id?: string | null;
            target: string;
            unconfirmed?: boolean;
        };
        BackfillRequest: {
            before_created?: boolean;
            dry_run?: boolean;
            from: components["schemas"]["Timestamp"];
            include_failed?: boolean;
            to: components["schemas"]["Timestamp"];
        };
        BackfillStopped: {
            stopped: number;
        };
        Backfilled: {
            before_created?: number;
            failed?: number;
            left_out: number;
            queued: number;
            succeeded?: number;
            under_way?: number;
            unknown?: components["schemas"]["SkippedTicks"] | null;
        };
        Blackout: {
            apps?: string[];
            from: components["schemas"]["Timestamp"];
            jobs?: components["schemas"]["JobKey"][];
            reason: string;
            ticks?: components["schemas"]["InBlackout"];
            to: components["schemas"]["Timestamp"];
        };
        ByHand: {
            by?: string;
            executor?: string | null;
            force?: boolean;
            note?: string | null;
            params?: string | null;
            pool_key?: string | null;
        };
        Calendar: {
            description?: string;
            from: components["schemas"]["Date"];
            names?: {
                [key: string]: string;
            };
            off?: components["schemas"]["Date"][];
            on?: components["schemas"]["Date"][];
            through: components["schemas"]["Date"];
            weekdays?: components["schemas"]["Weekday"][];
        };
        Canary: {
            labels: components["schemas"]["Labels"];
            percent: number;
        };
        CanaryComparison: {
            canary: components["schemas"]["AttemptFigures"];
            rest: components["schemas"]["AttemptFigures"];
            step?: string | null;
        };
        Cause: "schedule" | "catch_up" | "backfill" | "by_hand" | "parent" | "rerun" | "task";
        Chain: {
            path: string;
            scheduled_local: string;
            tz: string;
        };
        Change: "created" | "updated" | "renamed" | "unchanged" | "deleted";
        Channel: {
            default: boolean;
            delivered_at?: components["schemas"]["Timestamp"] | null;
            error?: string | null;
            every?: components["schemas"]["Period"] | null;
            from?: string | null;
            has_secret: boolean;
            host?: string | null;
            kind: components["schemas"]["ChannelKind"];
            lang?: components["schemas"]["Lang"] | null;
            last_test?: components["schemas"]["ChannelTest"] | null;
            name: string;
            revision: number;
            to: string[];
        };
        ChannelKind: "webhook" | "email" | "dingtalk" | "wecom" | "feishu" | "slack" | "ping";
        ChannelRequest: {
            default?: boolean | null;
            every?: components["schemas"]["Period"] | null;
            from?: string | null;
            kind: components["schemas"]["ChannelKind"];
            lang?: components["schemas"]["Lang"] | null;
            remove_secret?: boolean;
            secret?: string | null;
            to?: string[];
            url?: string | null;
        };
        ChannelTest: {
            at: components["schemas"]["Timestamp"];
            error?: string | null;
        };
        ChannelUsers: {
            apps: string[];
            has_more: boolean;
            jobs: components["schemas"]["JobKey"][];
        };
        Cluster: components["schemas"]["ClusterInfo"] & {
            admin: string;
            index_lag: number;
            is_loading: boolean;
            level?: number;
            malformed_messages: number;
            owners: (string | null)[];
        };
        ClusterInfo: {
            format: number;
            id: string;
            partitions: number;
            zone: string;
        };
        Code: "offered" | "earlier_run" | "no_executor" | "no_handler" | "executors_busy" | "retry_backoff" | "over_quota" | "needs" | "earlier_step" | "approval" | "no_label" | "pool" | "blackout" | "handler_failed" | "gave_up" | "deferred" | "timed_out" | "killed" | "covered" | "interrupted" | "disconnected" | "executor_silent" | "executor_replaced" | "executor_dropped" | "job_deleted" | "history_lost" | "condition" | "rejected" | "output_not_json" | "output_not_a_list" | "output_too_large" | "inputs_too_large" | "run_too_large" | "step_removed" | "misfire" | "holiday" | "shadow" | "calendar_ended" | "calendar_changed" | "too_many_waiting" | "still_running" | "job_not_found" | "run_not_found" | "already_ran" | "already_ended" | "not_a_tick" | "not_due_yet" | "too_many_ticks" | "paused" | "chain_too_long" | "index_behind" | "step_not_found" | "wrong_state" | "shard_ignored" | "log_misplaced" | "trimmed" | "over_share" | "log_gone" | "still_loading" | "unknown";
        Comparison: {
            app: string;
            from: components["schemas"]["Timestamp"];
            jobs: components["schemas"]["JobComparison"][];
            left_out: number;
            to: components["schemas"]["Timestamp"];
        };
        Date: string;
        DecisionRequest: {
            note?: string | null;
        };
        Diagnosis: {
            findings: components["schemas"]["Finding"][];
            incomplete: string[];
            zone_data?: string;
        };
        Difference: {
            after: unknown;
            before: unknown;
            field: string;
        };
        Discrepancy: {
            at: components["schemas"]["Timestamp"];
            kind: components["schemas"]["DiscrepancyKind"];
            log_ids: number[];
        };
        DiscrepancyKind: "not_fired" | "not_delivered" | "fired_twice" | "late" | "no_tick" | "other_work";
        DismissRequest: {
            note: string;
        };
        Executor: {
            app: string;
            drained: boolean;
            free: number;
            handlers: string[];
            holding: number;
            instance: string;
            labels: components["schemas"]["Labels"];
            last_seen: components["schemas"]["Timestamp"];
            name: string;
            problem?: string | null;
            reserved: boolean;
            sdk: string;
            slots: number;
            state: components["schemas"]["ExecutorState"];
        };
        ExecutorState: "online" | "draining" | "stopped" | "offline";
        ExitCodes: "special" | "plain";
        Expect: {
            finish_within?: components["schemas"]["Period"] | null;
            start_within?: components["schemas"]["Period"] | null;
            success_every?: components["schemas"]["Period"] | null;
        };
        FailingJob: {
            at: components["schemas"]["Timestamp"];
            count: number;
            job: components["schemas"]["JobKey"];
            run_id: string;
            status: components["schemas"]["Status"];
        };
        FailuresRequest: {
            app?: string | null;
            dry_run?: boolean;
            from?: components["schemas"]["Timestamp"] | null;
            ids?: string[];
            job?: string | null;
            note?: string | null;
            to?: components["schemas"]["Timestamp"] | null;
            unresolved?: boolean;
        };
        FieldError: {
            field: string;
            message: string;
        };
        Finding: {
            app?: string | null;
            cause: string;
            code: string;
            cure: string;
            job?: string | null;
            run_id?: string | null;
            severity: components["schemas"]["Severity"];
        };
        Gap: {
            by?: string | null;
            cause: components["schemas"]["GapCause"];
            from: components["schemas"]["Timestamp"];
            until?: components["schemas"]["Timestamp"] | null;
        };
        GapCause: "job_paused" | "app_paused" | "deleted" | "no_schedule";
        HandledFailure: {
            id: string;
            job: components["schemas"]["JobKey"];
            refusal?: string | null;
            rerun?: string | null;
            scheduled_at?: components["schemas"]["Timestamp"] | null;
            ticks: number;
        };
        HandledFailures: {
            has_more: boolean;
            items: components["schemas"]["HandledFailure"][];
        };
        Health: {
            admins: components["schemas"]["AdminHealth"][];
            limit_bytes?: number | null;
            nats_version: string;
            stored_bytes: number;
            streams: components["schemas"]["StreamHealth"][];
        };
        InBlackout: "hold" | "skip";
        Item: {
            attempts: components["schemas"]["Attempt"][];
            index: number;
            item: unknown;
            output: unknown;
            status: components["schemas"]["Status"];
        };
        ItemCounts: {
            failed: number;
            running: number;
            succeeded: number;
            total: number;
            waiting: number;
        };
        Job: {
            alerts?: string[] | null;
            app?: string;
            canary?: components["schemas"]["Canary"] | null;
            children?: components["schemas"]["JobKey"][];
            description?: string;
            exit_codes?: components["schemas"]["ExitCodes"];
            expect?: components["schemas"]["Expect"] | null;
            handler?: string | null;
            labels?: components["schemas"]["Labels"] | null;
            lost_after?: components["schemas"]["Period"] | null;
            make_up_within?: components["schemas"]["Period"] | null;
            max_waiting?: number | null;
            misfire?: components["schemas"]["Misfire"] | null;
            misfire_after?: components["schemas"]["Period"] | null;
            name?: string;
            needs?: components["schemas"]["JobKey"][];
            on_disconnect?: components["schemas"]["OnDisconnect"] | null;
            overlap?: components["schemas"]["Overlap"] | null;
            owner?: string;
            params?: string;
            paused?: boolean;
            pool?: string | null;
            pool_key?: string | null;
            priority?: number;
            renamed_from?: components["schemas"]["JobKey"] | null;
            retries?: number | null;
            retry_backoff?: components["schemas"]["Period"] | null;
            route?: components["schemas"]["Route"] | null;
            schedule?: components["schemas"]["Schedule"] | null;
            script?: components["schemas"]["Script"] | null;
            secrets?: string[];
            shadow?: components["schemas"]["Shadow"] | null;
            shards?: number | null;
            steps?: {
                [key: string]: components["schemas"]["StepDefinition"];
            };
            tags?: string[];
            timeout?: components["schemas"]["Period"] | null;
        };
        JobComparison: {
            agreed: number;
            differing: number;
            discrepancies: components["schemas"]["Discrepancy"][];
            doubled: number;
            job: components["schemas"]["JobKey"];
            missed: number;
            xxl_job_id: number;
        };
        JobKey: string;
        JobOr_Applied: {
            change: components["schemas"]["Change"];
            job: components["schemas"]["JobKey"];
            revision: number;
            warnings?: string[];
        } | components["schemas"]["RuleChange"];
        JobOr_Planned: {
            change: components["schemas"]["Change"];
            differences: components["schemas"]["Difference"][];
            job: components["schemas"]["JobKey"];
            next: components["schemas"]["Timestamp"][];
            pause?: components["schemas"]["Pause"] | null;
            warnings: string[];
        } | components["schemas"]["RuleChange"];
        JobState: {
            app_paused: boolean;
            backlog: number;
            last_run?: components["schemas"]["LastRun"] | null;
            next_at?: components["schemas"]["Timestamp"] | null;
            pending_tasks?: number;
            recent?: components["schemas"]["RecentRun"][];
            running: number;
            waiting: number;
            waiting_reason?: components["schemas"]["Reason"] | null;
        };
        JobView: components["schemas"]["Job"] & {
            managed_by?: components["schemas"]["ManagedBy"] | null;
            pause?: components["schemas"]["Pause"] | null;
            revision: number;
            state?: components["schemas"]["JobState"] | null;
            warnings?: string[];
        };
        KillAllRequest: {
            all?: boolean;
            dry_run?: boolean;
            force?: boolean;
        };
        KillRequest: {
            force?: boolean;
        };
        Killed: {
            is_pending: boolean;
            jobs: components["schemas"]["KilledOfJob"][];
            more_jobs: number;
            newest?: components["schemas"]["Timestamp"] | null;
            running: number;
            waiting: number;
        };
        KilledOfJob: {
            job: components["schemas"]["JobKey"];
            running: number;
            waiting: number;
        };
        Labels: {
            [key: string]: string;
        };
        Lang: "en" | "zh";
        Language: "shell" | "python" | "node" | "php" | "powershell" | "groovy" | "python2";
        LastRun: {
            ended_at: components["schemas"]["Timestamp"];
            id: string;
            status: components["schemas"]["Status"];
        };
        Link: {
            child: components["schemas"]["JobKey"];
            missing: boolean;
            parent: components["schemas"]["JobKey"];
        };
        LogEntry: {
            at: components["schemas"]["Timestamp"];
            attempt: number;
            item?: number | null;
            shard: number;
            source: components["schemas"]["LogSource"];
            step?: string | null;
            text: string;
        };
        LogPage: {
            gone?: components["schemas"]["Reason"] | null;
            items: components["schemas"]["LogEntry"][];
            next_cursor?: string | null;
        };
        LogSource: "stderr" | "executor" | "stdout";
        Login: {
            bearer?: boolean;
            code?: string | null;
            ldap?: boolean;
            password?: string | null;
            token?: string | null;
            user?: string | null;
            verifier?: string | null;
        };
        LoginWays: {
            ldap: boolean;
            oidc: boolean;
        };
        ManagedBy: "console" | "files" | "code" | "withdrawn_code";
        MarkRequest: {
            note?: string | null;
            output?: unknown;
        };
        Me: {
            is_user: boolean;
            name: string;
            roles: {
                [key: string]: components["schemas"]["Role"];
            };
            token?: string | null;
        };
        Misfire: "fire_once" | "skip" | "fire_all";
        Named_Blackout: {
            apps?: string[];
            from: components["schemas"]["Timestamp"];
            jobs?: components["schemas"]["JobKey"][];
            reason: string;
            ticks?: components["schemas"]["InBlackout"];
            to: components["schemas"]["Timestamp"];
        } & {
            name: string;
            revision: number;
            state?: components["schemas"]["PoolState"] | null;
            used_by: components["schemas"]["JobKey"][];
            warnings?: string[];
        };
        Named_Calendar: {
            description?: string;
            from: components["schemas"]["Date"];
            names?: {
                [key: string]: string;
            };
            off?: components["schemas"]["Date"][];
            on?: components["schemas"]["Date"][];
            through: components["schemas"]["Date"];
            weekdays?: components["schemas"]["Weekday"][];
        } & {
            name: string;
            revision: number;
            state?: components["schemas"]["PoolState"] | null;
            used_by: components["schemas"]["JobKey"][];
            warnings?: string[];
        };
        Named_Pool: {
            apps?: string[];
            description?: string;
            limit?: number | null;
            rate?: string | null;
        } & {
            name: string;
            revision: number;
            state?: components["schemas"]["PoolState"] | null;
            used_by: components["schemas"]["JobKey"][];
            warnings?: string[];
        };
        Notice: {
            app: string;
            at: components["schemas"]["Timestamp"];
            count: number;
            id: string;
            job?: string | null;
            kind: components["schemas"]["AlertKind"];
            link: string;
            run_id?: string | null;
            since: components["schemas"]["Timestamp"];
            stage: components["schemas"]["Stage"];
            title: string;
            why: string;
        };
        OidcRequest: {
            show_code?: boolean;
        };
        OidcStart: {
            state: string;
            url: string;
            verifier: string;
        };
        OnDisconnect: "continue" | "cancel";
        OnHoliday: "skip" | "next" | "previous" | "next_in_month";
        OpenAlert: components["schemas"]["Notice"] & {
            awaits_calm: boolean;
        };
        Overlap: "serial" | "discard_later" | "cover_early" | "parallel";
        Page_App: {
            items: {
                executors_online: number;
                jobs: number;
                name: string;
                paused: boolean;
                quotas: components["schemas"]["Quotas"];
                usage: components["schemas"]["Usage"];
                warnings?: string[];
            }[];
            next_cursor?: string | null;
        };
        Page_AuditEntry: {
            items: {
                action: string;
                app?: string | null;
                at: components["schemas"]["Timestamp"];
                by: string;
                differences: components["schemas"]["Difference"][];
                run_id?: string | null;
                target: string;
                unconfirmed?: boolean;
            }[];
            next_cursor?: string | null;
        };
        Page_CanaryComparison: {
            items: {
                canary: components["schemas"]["AttemptFigures"];
                rest: components["schemas"]["AttemptFigures"];
                step?: string | null;
            }[];
            next_cursor?: string | null;
        };
        Page_Channel: {
            items: {
                default: boolean;
                delivered_at?: components["schemas"]["Timestamp"] | null;
                error?: string | null;
                every?: components["schemas"]["Period"] | null;
                from?: string | null;
                has_secret: boolean;
                host?: string | null;
                kind: components["schemas"]["ChannelKind"];
                lang?: components["schemas"]["Lang"] | null;
                last_test?: components["schemas"]["ChannelTest"] | null;
                name: string;
                revision: number;
                to: string[];
            }[];
            next_cursor?: string | null;
        };
        Page_Comparison: {
            items: {
                app: string;
                from: components["schemas"]["Timestamp"];
                jobs: components["schemas"]["JobComparison"][];
                left_out: number;
                to: components["schemas"]["Timestamp"];
            }[];
            next_cursor?: string | null;
        };
        Page_Executor: {
            items: {
                app: string;
                drained: boolean;
                free: number;
                handlers: string[];
                holding: number;
                instance: string;
                labels: components["schemas"]["Labels"];
                last_seen: components["schemas"]["Timestamp"];
                name: string;
                problem?: string | null;
                reserved: boolean;
                sdk: string;
                slots: number;
                state: components["schemas"]["ExecutorState"];
            }[];
            next_cursor?: string | null;
        };
        Page_FailingJob: {
            items: {
                at: components["schemas"]["Timestamp"];
                count: number;
                job: components["schemas"]["JobKey"];
                run_id: string;
                status: components["schemas"]["Status"];
            }[];
            next_cursor?: string | null;
        };
        Page_Gap: {
            items: {
                by?: string | null;
                cause: components["schemas"]["GapCause"];
                from: components["schemas"]["Timestamp"];
                until?: components["schemas"]["Timestamp"] | null;
            }[];
            next_cursor?: string | null;
        };
        Page_Item: {
            items: {
                attempts: components["schemas"]["Attempt"][];
                index: number;
                item: unknown;
                output: unknown;
                status: components["schemas"]["Status"];
            }[];
            next_cursor?: string | null;
        };
        Page_JobView: {
            items: (components["schemas"]["Job"] & {
                managed_by?: components["schemas"]["ManagedBy"] | null;
                pause?: components["schemas"]["Pause"] | null;
                revision: number;
                state?: components["schemas"]["JobState"] | null;
                warnings?: string[];
            })[];
            next_cursor?: string | null;
        };
        Page_Link: {
            items: {
                child: components["schemas"]["JobKey"];
                missing: boolean;
                parent: components["schemas"]["JobKey"];
            }[];
            next_cursor?: string | null;
        };
        Page_Named_Blackout: {
            items: ({
                apps?: string[];
                from: components["schemas"]["Timestamp"];
                jobs?: components["schemas"]["JobKey"][];
                reason: string;
                ticks?: components["schemas"]["InBlackout"];
                to: components["schemas"]["Timestamp"];
            } & {
                name: string;
                revision: number;
                state?: components["schemas"]["PoolState"] | null;
                used_by: components["schemas"]["JobKey"][];
                warnings?: string[];
            })[];
            next_cursor?: string | null;
        };
        Page_Named_Calendar: {
            items: ({
                description?: string;
                from: components["schemas"]["Date"];
                names?: {
                    [key: string]: string;
                };
                off?: components["schemas"]["Date"][];
                on?: components["schemas"]["Date"][];
                through: components["schemas"]["Date"];
                weekdays?: components["schemas"]["Weekday"][];
            } & {
                name: string;
                revision: number;
                state?: components["schemas"]["PoolState"] | null;
                used_by: components["schemas"]["JobKey"][];
                warnings?: string[];
            })[];
            next_cursor?: string | null;
        };
        Page_Named_Pool: {
            items: ({
                apps?: string[];
                description?: string;
                limit?: number | null;
                rate?: string | null;
            } & {
                name: string;
                revision: number;
                state?: components["schemas"]["PoolState"] | null;
                used_by: components["schemas"]["JobKey"][];
                warnings?: string[];
            })[];
            next_cursor?: string | null;
        };
        Page_OpenAlert: {
            items: (components["schemas"]["Notice"] & {
                awaits_calm: boolean;
            })[];
            next_cursor?: string | null;
        };
        Page_Tally: {
            items: {
                from: components["schemas"]["Timestamp"];
                mean_lateness_ms: number;
                most_lateness_ms: number;
                outcomes: {
                    [key: string]: number;
                };
                started: number;
            }[];
            next_cursor?: string | null;
        };
        Page_Task: {
            items: {
                at?: components["schemas"]["Timestamp"] | null;
                key: string;
                params?: string | null;
                pool_key?: string | null;
                run_id?: string | null;
                status: components["schemas"]["TaskStatus"];
            }[];
            next_cursor?: string | null;
        };
        Page_Token: {
            items: {
                created_at: components["schemas"]["Timestamp"];
                expires_at?: components["schemas"]["Timestamp"] | null;
                name: string;
                roles: {
                    [key: string]: components["schemas"]["Role"];
                };
                token?: string | null;
                warnings?: string[];
            }[];
            next_cursor?: string | null;
        };
        Page_Upcoming: {
            items: {
                at: components["schemas"]["Timestamp"];
                job: components["schemas"]["JobKey"];
            }[];
            next_cursor?: string | null;
        };
        Page_User: {
            items: {
                created_at: components["schemas"]["Timestamp"];
                is_last_admin: boolean;
                name: string;
                revision: number;
                roles: {
                    [key: string]: components["schemas"]["Role"];
                };
                warnings?: string[];
            }[];
            next_cursor?: string | null;
        };
        Page_Version: {
            items: {
                at: components["schemas"]["Timestamp"];
                by?: string | null;
                differences: components["schemas"]["Difference"][];
                job?: components["schemas"]["Job"] | null;
                pause?: components["schemas"]["Pause"] | null;
                revision: number;
            }[];
            next_cursor?: string | null;
        };
        Parent: {
            chain?: components["schemas"]["Chain"] | null;
            depth: number;
            job: components["schemas"]["JobKey"];
            result: string;
            run_id: string;
            scheduled_at?: components["schemas"]["Timestamp"] | null;
        };
        PasswordChange: {
            new: string;
            old: string;
        };
        Pause: {
            also_in_definition?: boolean;
            at: components["schemas"]["Timestamp"];
            by: string;
            note?: string | null;
        };
        PauseRequest: {
            note?: string | null;
        };
        Pending: {
            detail: string;
            id?: string | null;
        };
        Period: string;
        Planned: {
            change: components["schemas"]["Change"];
            differences: components["schemas"]["Difference"][];
            job: components["schemas"]["JobKey"];
            next: components["schemas"]["Timestamp"][];
            pause?: components["schemas"]["Pause"] | null;
            warnings: string[];
        };
        Pool: {
            apps?: string[];
            description?: string;
            limit?: number | null;
            rate?: string | null;
        };
        PoolState: {
            holders: components["schemas"]["PoolUser"][];
            holding: number;
            waiters: components["schemas"]["PoolUser"][];
            waiting: number;
        };
        PoolUser: {
            job: components["schemas"]["JobKey"];
            key?: string | null;
            priority: number;
            run_id?: string | null;
            since: components["schemas"]["Timestamp"];
        };
        Preview: {
            next: components["schemas"]["Timestamp"][];
            skipped?: components["schemas"]["SkippedTick"][];
            warnings?: string[];
            zone: string;
        };
        PreviewRequest: {
            after?: components["schemas"]["Timestamp"] | null;
            count?: number | null;
            schedule: components["schemas"]["Schedule"];
        };
        Problem: {
            code: string;
            detail: string;
            errors?: components["schemas"]["FieldError"][];
            status: number;
            title: string;
            type: string;
        };
        Progress: {
            message?: string;
            percent: number;
        };
        Quotas: {
            jobs?: number | null;
            log_bytes?: number | null;
            runs_per_second?: number | null;
            tasks?: number | null;
        };
        QuotasView: {
            jobs?: number | null;
            log_bytes?: number | null;
            runs_per_second?: number | null;
            tasks?: number | null;
        } & {
            revision: number;
        };
        Reason: {
            code: components["schemas"]["Code"];
            message: string;
        };
        RecentRun: {
            code?: components["schemas"]["Code"] | null;
            created_at: components["schemas"]["Timestamp"];
            id: string;
            status: components["schemas"]["Status"];
        };
        RenameRequest: {
            to: components["schemas"]["JobKey"];
        };
        RerunRequest: {
            all_shards?: boolean;
            executor?: string | null;
            force?: boolean;
            note?: string | null;
            params?: string | null;
            parent_result?: string | null;
            scheduled_at?: components["schemas"]["Timestamp"] | null;
        };
        Resolution: {
            at: components["schemas"]["Timestamp"];
            kind: "mended";
            run_id: string;
        } | {
            at: components["schemas"]["Timestamp"];
            kind: "made_up";
            run_id: string;
        } | {
            at: components["schemas"]["Timestamp"];
            by: string;
            kind: "dismissed";
            note: string;
        };
        ResumeRequest: {
            from?: string | null;
            note?: string | null;
        };
        Role: "viewer" | "operator" | "editor" | "admin";
        Route: "queue" | "first" | "last" | "round" | "random" | "consistent_hash" | "least_frequently_used" | "least_recently_used" | "failover" | "busyover" | "sharding_broadcast";
        Routing: {
            canary?: boolean;
            considered: string[];
            passed_over?: string[];
            route: components["schemas"]["Route"];
            why: string;
        };
        RuleChange: {
            change: components["schemas"]["Change"];
            differences: components["schemas"]["Difference"][];
            kind: components["schemas"]["RuleKind"];
            name: string;
            warnings: string[];
        };
        RuleKind: "calendar" | "pool" | "blackout";
        Run: {
            actions?: components["schemas"]["Action"][];
            app: string;
            attempts: components["schemas"]["Attempt"][];
            by_hand?: components["schemas"]["ByHand"] | null;
            cause: components["schemas"]["Cause"];
            created_at: components["schemas"]["Timestamp"];
            ended_at?: components["schemas"]["Timestamp"] | null;
            id: string;
            job: string;
            params?: string | null;
            parent?: components["schemas"]["Parent"] | null;
            reason?: components["schemas"]["Reason"] | null;
            rerun_of?: string | null;
            reruns?: string[];
            resolution?: components["schemas"]["Resolution"] | null;
            scheduled_at?: components["schemas"]["Timestamp"] | null;
            shards: number;
            shards_done?: number[];
            skipped?: components["schemas"]["SkippedTicks"] | null;
            status: components["schemas"]["Status"];
            steps?: components["schemas"]["Step"][];
            task?: string | null;
            unresolved?: boolean;
            warnings?: components["schemas"]["Reason"][];
        };
        RunPage: {
            items: components["schemas"]["Run"][];
            next_cursor?: string | null;
            warnings?: components["schemas"]["Reason"][];
        };
        RunRequest: {
            executor?: string | null;
            force?: boolean;
            note?: string | null;
            params?: string | null;
            pool_key?: string | null;
            scheduled_at?: components["schemas"]["Timestamp"] | null;
        };
        Schedule: {
            at?: components["schemas"]["Timestamp"] | null;
            business_day?: number | null;
            calendar?: string | null;
            cron?: string | null;
            delay?: components["schemas"]["Period"] | null;
            end?: components["schemas"]["Timestamp"] | null;
            every?: components["schemas"]["Period"] | null;
            jitter?: components["schemas"]["Period"] | null;
            on_holiday?: components["schemas"]["OnHoliday"];
            start?: components["schemas"]["Timestamp"] | null;
            tz?: string | null;
        };
        Script: {
            language: components["schemas"]["Language"];
            source: string;
        };
        Sentence: {
            at?: components["schemas"]["Timestamp"] | null;
            run_id?: string | null;
            text: string;
        };
        Severity: "error" | "warning";
        Shadow: boolean | {
            from?: components["schemas"]["Timestamp"] | null;
            until?: components["schemas"]["Timestamp"] | null;
        };
        SkippedTick: {
            at: components["schemas"]["Timestamp"];
            reason: components["schemas"]["Reason"];
        };
        SkippedTicks: {
            count: number;
            from: components["schemas"]["Timestamp"];
            through: components["schemas"]["Timestamp"];
        };
        Stage: "first" | "reminder" | "all_clear" | "closed";
        Status: "waiting" | "running" | "succeeded" | "failed" | "timed_out" | "cancelled" | "lost" | "skipped";
        Step: {
            after: string[];
            app?: string | null;
            approval: boolean;
            attempts: components["schemas"]["Attempt"][];
            began_at?: components["schemas"]["Timestamp"] | null;
            ended_at?: components["schemas"]["Timestamp"] | null;
            for_each?: string | null;
            items?: components["schemas"]["ItemCounts"] | null;
            name: string;
            optional: boolean;
            output: unknown;
            reason?: components["schemas"]["Reason"] | null;
            status: components["schemas"]["Status"];
            when: components["schemas"]["When"];
        };
        StepDefinition: {
            after?: string[];
            app?: string | null;
            approval?: boolean;
            canary?: components["schemas"]["Canary"] | null;
            description?: string;
            exit_codes?: components["schemas"]["ExitCodes"] | null;
            for_each?: string | null;
            handler?: string | null;
            labels?: components["schemas"]["Labels"] | null;
            lost_after?: components["schemas"]["Period"] | null;
            max_parallel?: number | null;
            on_disconnect?: components["schemas"]["OnDisconnect"] | null;
            optional?: boolean;
            params?: string | null;
            pool?: string | null;
            pool_key?: string | null;
            priority?: number | null;
            retries?: number | null;
            retry_backoff?: components["schemas"]["Period"] | null;
            route?: components["schemas"]["Route"] | null;
            script?: components["schemas"]["Script"] | null;
            secrets?: string[] | null;
            shards?: number | null;
            timeout?: components["schemas"]["Period"] | null;
            when?: components["schemas"]["When"];
        };
        StreamHealth: {
            bytes: number;
            error?: string | null;
            lagging: string[];
            limit_bytes?: number | null;
            messages: number;
            name: string;
            replicas: number;
        };
        Tally: {
            from: components["schemas"]["Timestamp"];
            mean_lateness_ms: number;
            most_lateness_ms: number;
            outcomes: {
                [key: string]: number;
            };
            started: number;
        };
        Task: {
            at?: components["schemas"]["Timestamp"] | null;
            key: string;
            params?: string | null;
            pool_key?: string | null;
            run_id?: string | null;
            status: components["schemas"]["TaskStatus"];
        };
        TaskRequest: {
            after?: components["schemas"]["Period"] | null;
            at?: components["schemas"]["Timestamp"] | null;
            key?: string;
            params?: string | null;
            pool_key?: string | null;
        };
        TaskStatus: "pending" | "fired" | "cancelled" | "unknown";
        TaskView: components["schemas"]["Task"] & {
            run_status?: components["schemas"]["Status"] | null;
        };
        TasksRequest: {
            cancel?: string[];
            tasks?: components["schemas"]["TaskRequest"][];
        };
        Timestamp: string;
        Token: {
            created_at: components["schemas"]["Timestamp"];
            expires_at?: components["schemas"]["Timestamp"] | null;
            name: string;
            roles: {
                [key: string]: components["schemas"]["Role"];
            };
            token?: string | null;
            warnings?: string[];
        };
        TokenRequest: {
            expires_in?: components["schemas"]["Period"] | null;
            name: string;
            roles: {
                [key: string]: components["schemas"]["Role"];
            };
        };
        Upcoming: {
            at: components["schemas"]["Timestamp"];
            job: components["schemas"]["JobKey"];
        };
        Usage: {
            history_bytes: number;
            log_bytes: number;
            runs_per_second: number;
            tasks: number;
        };
        User: {
            created_at: components["schemas"]["Timestamp"];
            is_last_admin: boolean;
            name: string;
            revision: number;
            roles: {
                [key: string]: components["schemas"]["Role"];
            };
            warnings?: string[];
        };
        UserRequest: {
            password?: string | null;
            roles?: {
                [key: string]: components["schemas"]["Role"];
            } | null;
        };
        Version: {
            at: components["schemas"]["Timestamp"];
            by?: string | null;
            differences: components["schemas"]["Difference"][];
            job?: components["schemas"]["Job"] | null;
            pause?: components["schemas"]["Pause"] | null;
            revision: number;
        };
        Weekday: "mon" | "tue" | "wed" | "thu" | "fri" | "sat" | "sun";
        When: "succeeded" | "failed" | "always";
        Why: {
            advice: string[];
            due?: components["schemas"]["Timestamp"] | null;
            job: components["schemas"]["JobKey"];
            story: components["schemas"]["Sentence"][];
            summary: string;
            zone: string;
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export interface operations {
    list_alerts: {
        parameters: {
            query?: {
                lang?: components["schemas"]["Lang"];
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_OpenAlert"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    apply: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ApplyRequest"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["JobOr_Applied"][];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["JobOr_Applied"][];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_apps: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_App"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    put_comparison: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Comparison"];
            };
        };
        responses: {
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    delete_comparison: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    drain_executor: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                executor: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Executor"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Executor"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    undrain_executor: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                executor: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Executor"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Executor"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_job: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["JobView"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    put_job: {
        parameters: {
            query?: never;
            header?: {
                "If-Match"?: string | null;
                "If-None-Match"?: string | null;
            };
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Job"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["JobView"];
                };
            };
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["JobView"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["JobView"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    delete_job: {
        parameters: {
            query?: never;
            header?: {
                "If-Match"?: string | null;
                "If-None-Match"?: string | null;
            };
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    backfill_job: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["BackfillRequest"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Backfilled"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Pending"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    stop_backfill: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["BackfillStopped"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Pending"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    compare_canary: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_CanaryComparison"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_family: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Link"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_gaps: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Gap"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    pause_job: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["PauseRequest"] | null;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["JobView"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["JobView"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    rename_job: {
        parameters: {
            query?: never;
            header?: {
                "If-Match"?: string | null;
                "If-None-Match"?: string | null;
            };
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["RenameRequest"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["JobView"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["JobView"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    resume_job: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["JobView"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["JobView"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    run_job: {
        parameters: {
            query?: never;
            header?: {
                "Idempotency-Key"?: string | null;
                traceparent?: string | null;
            };
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["RunRequest"] | null;
            };
        };
        responses: {
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Run"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Pending"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_tasks: {
        parameters: {
            query?: {
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Task"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    change_tasks: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["TasksRequest"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Task"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_task: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
                key: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TaskView"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    put_task: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
                key: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["TaskRequest"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Task"];
                };
            };
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Task"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    cancel_task: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
                key: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_versions: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Version"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    restore_version: {
        parameters: {
            query?: never;
            header?: {
                "If-Match"?: string | null;
            };
            path: {
                app: string;
                name: string;
                revision: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["JobView"];
                };
            };
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["JobView"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["JobView"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    why_job: {
        parameters: {
            query?: {
                at?: string;
                task?: string;
                lang?: components["schemas"]["Lang"];
            };
            header?: never;
            path: {
                app: string;
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Why"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    pause_app: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["App"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["App"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_app_quotas: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["QuotasView"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    put_app_quotas: {
        parameters: {
            query?: never;
            header?: {
                "If-Match"?: string | null;
                "If-None-Match"?: string | null;
            };
            path: {
                app: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Quotas"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["QuotasView"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    resume_app: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["App"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["App"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_app_settings: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                app: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AppSettingsView"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    put_app_settings: {
        parameters: {
            query?: never;
            header?: {
                "If-Match"?: string | null;
                "If-None-Match"?: string | null;
            };
            path: {
                app: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AppSettings"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AppSettingsView"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_audit: {
        parameters: {
            query?: {
                app?: string;
                target?: string;
                by?: string;
                q?: string;
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_AuditEntry"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_blackouts: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Named_Blackout"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_blackout: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Named_Blackout"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    put_blackout: {
        parameters: {
            query?: never;
            header?: {
                "If-Match"?: string | null;
                "If-None-Match"?: string | null;
            };
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Blackout"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Named_Blackout"];
                };
            };
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Named_Blackout"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Named_Blackout"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    delete_blackout: {
        parameters: {
            query?: never;
            header?: {
                "If-Match"?: string | null;
                "If-None-Match"?: string | null;
            };
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_calendars: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Named_Calendar"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_calendar: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Named_Calendar"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    put_calendar: {
        parameters: {
            query?: never;
            header?: {
                "If-Match"?: string | null;
                "If-None-Match"?: string | null;
            };
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Calendar"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Named_Calendar"];
                };
            };
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Named_Calendar"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Named_Calendar"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    delete_calendar: {
        parameters: {
            query?: never;
            header?: {
                "If-Match"?: string | null;
                "If-None-Match"?: string | null;
            };
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_channels: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Channel"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_channel: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Channel"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    put_channel: {
        parameters: {
            query?: never;
            header?: {
                "If-Match"?: string | null;
                "If-None-Match"?: string | null;
            };
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ChannelRequest"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Channel"];
                };
            };
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Channel"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    delete_channel: {
        parameters: {
            query?: never;
            header?: {
                "If-Match"?: string | null;
                "If-None-Match"?: string | null;
            };
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    test_channel: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_channel_users: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ChannelUsers"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_cluster: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Cluster"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_health: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Health"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_comparisons: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Comparison"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    doctor: {
        parameters: {
            query?: {
                app?: string;
                lang?: components["schemas"]["Lang"];
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Diagnosis"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_executors: {
        parameters: {
            query?: {
                app?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Executor"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_failing: {
        parameters: {
            query?: {
                app?: string;
                limit?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_FailingJob"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_jobs: {
        parameters: {
            query?: {
                app?: string;
                q?: string;
                tag?: string;
                paused?: boolean;
                recent?: number;
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_JobView"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    login_ways: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["LoginWays"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    login: {
        parameters: {
            query?: never;
            header: {
                "X-Requested-With": string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Login"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Me"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    begin_oidc: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["OidcRequest"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["OidcStart"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    logout: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    me: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Me"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    change_password: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["PasswordChange"];
            };
        };
        responses: {
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    plan: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ApplyRequest"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["JobOr_Planned"][];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_pools: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Named_Pool"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_pool: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Named_Pool"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    put_pool: {
        parameters: {
            query?: never;
            header?: {
                "If-Match"?: string | null;
                "If-None-Match"?: string | null;
            };
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Pool"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Named_Pool"];
                };
            };
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Named_Pool"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Named_Pool"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    delete_pool: {
        parameters: {
            query?: never;
            header?: {
                "If-Match"?: string | null;
                "If-None-Match"?: string | null;
            };
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    preview: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["PreviewRequest"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Preview"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_runs: {
        parameters: {
            query?: {
                app?: string;
                job?: string;
                tag?: string;
                q?: string;
                executor?: string;
                by?: string;
                status?: "waiting" | "running" | "succeeded" | "failed" | "timed_out" | "cancelled" | "lost" | "skipped";
                from?: string;
                to?: string;
                ended_from?: string;
                ended_to?: string;
                unresolved?: boolean;
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["RunPage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    dismiss_failures: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["FailuresRequest"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["HandledFailures"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    kill_runs: {
        parameters: {
            query?: {
                app?: string;
                job?: string;
                tag?: string;
                q?: string;
                executor?: string;
                by?: string;
                status?: "waiting" | "running" | "succeeded" | "failed" | "timed_out" | "cancelled" | "lost" | "skipped";
                from?: string;
                to?: string;
                ended_from?: string;
                ended_to?: string;
                unresolved?: boolean;
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["KillAllRequest"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Killed"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    rerun_failures: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["FailuresRequest"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["HandledFailures"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_run: {
        parameters: {
            query?: {
                brief?: boolean;
            };
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Run"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    dismiss_run: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DismissRequest"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Run"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Pending"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    kill_run: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["KillRequest"] | null;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Run"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Pending"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_run_logs: {
        parameters: {
            query?: {
                step?: string;
                item?: number;
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["LogPage"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    rerun_run: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["RerunRequest"] | null;
            };
        };
        responses: {
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Run"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Pending"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    resume_run: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["ResumeRequest"] | null;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Run"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Pending"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_step: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                step: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Step"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    approve_step: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                step: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["DecisionRequest"] | null;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Run"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Pending"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_items: {
        parameters: {
            query?: {
                status?: "waiting" | "running" | "succeeded" | "failed" | "timed_out" | "cancelled" | "lost" | "skipped";
                limit?: number;
                cursor?: string;
            };
            header?: never;
            path: {
                id: string;
                step: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Item"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    mark_step_succeeded: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                step: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["MarkRequest"] | null;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Run"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Pending"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    reject_step: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                step: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["DecisionRequest"] | null;
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Run"];
                };
            };
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Pending"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    why_run: {
        parameters: {
            query?: {
                lang?: components["schemas"]["Lang"];
            };
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Why"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_stats: {
        parameters: {
            query?: {
                app?: string;
                from?: string;
                step?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Tally"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_tokens: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Token"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    create_token: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["TokenRequest"];
            };
        };
        responses: {
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Token"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    revoke_token: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_upcoming: {
        parameters: {
            query?: {
                app?: string;
                tag?: string;
                limit?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Upcoming"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_users: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_User"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_user: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["User"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    put_user: {
        parameters: {
            query?: never;
            header?: {
                "If-Match"?: string | null;
                "If-None-Match"?: string | null;
            };
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["UserRequest"];
            };
        };
        responses: {
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["User"];
                };
            };
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["User"];
                };
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    delete_user: {
        parameters: {
            query?: never;
            header?: {
                "If-Match"?: string | null;
                "If-None-Match"?: string | null;
            };
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
}

//! The error reply of the demo's services, which is sent as problem details (RFC 9457).

use axum::{
    Extension,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

/// Why a service refuses a request.
pub struct Refusal {
    status: StatusCode,
    /// Names the error for programs, such as `VERSION_CONFLICT`.
    code: &'static str,
    /// Explains the error to a person.
    detail: String,
    /// One entry for each invalid field.
    field_errors: Vec<Value>,
}

impl Refusal {
    pub fn new(status: StatusCode, code: &'static str, detail: impl Into<String>) -> Self {
        Self {
            status,
            code,
            detail: detail.into(),
            field_errors: Vec::new(),
        }
    }

    pub fn bad_request(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, detail)
    }

    pub fn conflict(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, code, detail)
    }

    pub fn not_found(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, "NOT_FOUND", detail)
    }

    /// `kind` is what was looked for, such as "view".
    pub fn no_such(kind: &str) -> Self {
        Self::not_found(format!("There is no such {kind}"))
    }

    pub fn invalid(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, "VALIDATION_ERROR", detail)
    }

    pub fn with_field_errors(mut self, field_errors: Vec<Value>) -> Self {
        self.field_errors = field_errors;
        self
    }
}

/// The body of a refusal, which still lacks the request's id.
#[derive(Clone)]
struct ProblemBody(Value);

impl IntoResponse for Refusal {
    /// The body must quote the request's id, which is not known here. So the body travels as an
    /// extension of the response, until [`write_problem_body`] completes it.
    fn into_response(self) -> Response {
        let problem = json!({
            "type": format!("urn:eva:error:{}", self.code.to_lowercase()),
            "title": self.status.canonical_reason(),
            "status": self.status.as_u16(),
            "detail": self.detail,
            "code": self.code,
            "errors": self.field_errors,
        });

        (self.status, Extension(ProblemBody(problem))).into_response()
    }
}

/// Gives its body to a response that was made from a [`Refusal`]. Other responses are unchanged.
pub fn write_problem_body(mut response: Response, request_id: Option<String>) -> Response {
    let problem_body = response.extensions_mut().remove::<ProblemBody>();
    let Some(ProblemBody(mut problem)) = problem_body else {
        return response;
    };

    problem["request_id"] = request_id.into();
    let headers = [(header::CONTENT_TYPE, "application/problem+json")];

    (response.status(), headers, problem.to_string()).into_response()
}
